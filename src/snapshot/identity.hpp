// Who and where this is, so that it can be kept out of what gets posted.
#pragma once

#include "snapshot/redactor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::inventory {

Identity own_identity(const Variables& variables);

}  // namespace gpuwhy::inventory
