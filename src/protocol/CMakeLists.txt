stint_part(protocol SOURCES environment.cpp token.cpp USES base)
