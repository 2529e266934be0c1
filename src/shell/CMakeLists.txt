stint_part(shell SOURCES commands.cpp interpreters.cpp lexer.cpp mentions.cpp script.cpp words.cpp USES expr)
