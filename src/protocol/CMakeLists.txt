stint_part(protocol
  SOURCES codec.cpp environment.cpp file_spool.cpp ids.cpp job_files.cpp lock.cpp outbox.cpp shared_files.cpp
  USES base
  LIBRARIES nlohmann_json::nlohmann_json Threads::Threads)
