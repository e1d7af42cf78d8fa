// Lines of evidence that several rules give.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

// The line of the user's program that a chain of imports starts from.
std::optional<Location> start_of(const ImportChain& chain);

// "PATH  (8.3.2, inside PACKAGE 1.0)", then `remark`.
Evidence file_evidence(std::string label, const std::string& path, const Release& release,
                       const std::string& remark = "");

void add_chain(Finding& finding, const std::string& label, const ImportChain& chain);
// Which file is loaded, and why that one.
void add_load(Finding& finding, const Need& need);
// Who asked for the library, where the loader looked, and what it passed over.
void add_search(Finding& finding, const LoadFailure& failure);
void add_copies(Finding& finding, const std::string& label, const std::vector<const Copy*>& copies,
                const std::string& remark);
// For a version or a symbol that one library needs and another lacks.
void add_mismatch(Finding& finding, const LoadFailure& failure);

// For what is missing from a plan for another machine, which may have it.
void leave_to_system(const Outcome& outcome, Finding& finding);
// "cuDNN", or the file's name for a library that is not NVIDIA's.
std::string library_title(const std::string& name);

}  // namespace gpuwhy::rules
