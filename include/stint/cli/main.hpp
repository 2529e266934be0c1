#pragma once

namespace stint::cli {

/// The whole program. Returns its exit status.
int main(int argc, char** argv);

}  // namespace stint::cli
