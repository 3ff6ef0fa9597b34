#include "pgbench.h"

#include <cstdio>
#include <stdexcept>

namespace bench {

std::string pgbench(const Database &db, const std::string &settings, const std::string &arguments)
{
    std::string command = "PGDATABASE=" + db.name() + " PGOPTIONS='" + settings + "' pgbench 2>&1 " + arguments;
    FILE *pipe = popen(command.c_str(), "r");
    if (pipe == nullptr)
        throw std::runtime_error("could not run " + command);
    std::string output;
    for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe))
        output += static_cast<char>(c);
    if (pclose(pipe) != 0)
        throw std::runtime_error(command + " failed:\n" + output);
    return output;
}

double time_clients(const Database &db, const std::string &settings, int clients, long each, const std::string &script)
{
    std::string output =
        pgbench(db, settings,
                "--no-vacuum --protocol prepared --jobs 2 --client " + std::to_string(clients) + " --transactions " +
                    std::to_string(each) + (script.empty() ? "" : " --file - <<'END'\n" + script + "\nEND"));
    const std::string label = "tps = ";
    size_t at = output.find(label);
    if (at == std::string::npos)
        throw std::runtime_error("pgbench reported no rate:\n" + output);
    return static_cast<double>(each * clients) / std::stod(output.substr(at + label.size()));
}

} // namespace bench
