stint_part(expr
  SOURCES cell_words.cpp evaluate.cpp filters.cpp functions.cpp grammar.cpp habits.cpp lexer.cpp list_functions.cpp list_index.cpp memo.cpp
          number_functions.cpp operators.cpp parser.cpp readings.cpp selector_key.cpp table.cpp subscripts.cpp text_functions.cpp tokens.cpp
          units.cpp unordered.cpp value.cpp
  USES base)
