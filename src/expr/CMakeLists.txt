stint_part(expr
  SOURCES evaluate.cpp functions.cpp lexer.cpp operators.cpp parser.cpp units.cpp value.cpp
  USES base)
