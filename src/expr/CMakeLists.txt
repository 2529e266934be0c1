stint_part(expr
  SOURCES evaluate.cpp functions.cpp grammar.cpp habits.cpp lexer.cpp list_functions.cpp number_functions.cpp
          operators.cpp parser.cpp subscripts.cpp text_functions.cpp tokens.cpp units.cpp value.cpp
  USES base)
