#include "stint/cli/main.hpp"

int main(int argc, char** argv) { return stint::cli::main(argc, argv); }
