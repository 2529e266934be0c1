stint_part(data
  SOURCES comments.cpp encoding.cpp formats.cpp json.cpp numbers.cpp pairs.cpp read.cpp rows.cpp sheet.cpp
          toml.cpp toml_text.cpp write.cpp
  USES expr
  LIBRARIES nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
