stint_part(data
  SOURCES header.cpp input.cpp json.cpp numbers.cpp options.cpp pairs.cpp read.cpp rows.cpp
          sheet.cpp toml.cpp toml_text.cpp write.cpp yaml.cpp
  USES expr
  LIBRARIES PkgConfig::rapidjson tomlplusplus::tomlplusplus PkgConfig::yaml)
# RapidJSON 1.1.0 adds to a null pointer to see whether its empty stack has room.
set_source_files_properties(json.cpp write.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
