#include "python-free-tools/report/logic_file.hpp"

#include "library/catalog/catalog.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/text.hpp"

namespace gemmlt::report {
namespace {

// The text is edited as text, so that all else keeps its comments and its order.
struct Sections {
  std::string_view before;
  std::string_view model;  // The lines beneath `model:`.
  std::string_view after;

  Sections(std::string_view text, std::string_view origin) {
    constexpr std::string_view kKey = "\nmodel:\n";
    const size_t key = text.find(kKey);
    if (key == text.npos) fail(kInvalid, "{} has no model section", origin);
    before = text.substr(0, key + kKey.size());
    model = after = text.substr(before.size());
    while (after.starts_with(' ') || after.starts_with('#') || after.starts_with('\n')) takeLine(after);
    model.remove_suffix(after.size());
  }
};

}  // namespace

std::string fittedLogicFile(const DeviceLogic& logic, const Card& card, std::string_view outputOfFit,
                            std::string_view caveats) {
  const auto path =
      catalogRootOfProgram().parent_path().parent_path() / "share/gemmlt/logic" / (logic.name + ".yaml");
  const std::string text = readFile(path, SIZE_MAX, kInvalid);
  const Sections installed(text, path.string());
  std::string_view constants = Sections(outputOfFit, "the output of the fit").model;
  std::string_view fitted = takeLine(constants);
  takeUntil(fitted, ":");

  std::string source =
      fmt::format("{}{} on {} with {} compute units{}", card.simulated ? "SIMULATED, not measured; " : "",
                  trimmed(fitted), card.name, card.computeUnits, caveats);
  std::ranges::replace(source, '\'', ' ');
  std::string notes;
  if (card.simulated)
    notes += "# SIMULATED: the model is fitted to gemmlt-sim, and says nothing about a GPU.\n";
  if (card.computeUnits != logic.computeUnits) {
    notes += fmt::format(
        "# The card has {} compute units, and the {} has {}. The model suits that card with this file as it "
        "is.\n"
        "# To serve both, give the card a name and hardware of its own, and fit its measurements again.\n",
        card.computeUnits, logic.name, logic.computeUnits);
  }
  return fmt::format("{}{}  source: '{}'\n{}{}", notes, installed.before, source, constants, installed.after);
}

}  // namespace gemmlt::report
