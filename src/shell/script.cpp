#include "stint/shell/script.hpp"
