// Replays a statement that edits os.environ or sys.path.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Absent where only running the code would tell.
std::optional<std::string> evaluate(const Process& process, const python::Value& value);

// `own_line` names the statement if it is the user's own. Only then is it worth saying that it
// could not be replayed.
void edit_variable(Process& process, const python::Statement& statement,
                   const std::optional<Location>& own_line);
void edit_path(Process& process, const python::Statement& statement,
               const std::optional<Location>& own_line);

}  // namespace gpuwhy::replay
