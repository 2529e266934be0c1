#include "stint/data/read.hpp"
