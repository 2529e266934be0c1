stint_part(data
  SOURCES header.cpp input.cpp json.cpp numbers.cpp options.cpp pairs.cpp read.cpp rows.cpp
          sheet.cpp toml.cpp toml_text.cpp write.cpp yaml.cpp
  USES expr
  LIBRARIES PkgConfig::rapidjson tomlplusplus::tomlplusplus PkgConfig::yaml)
