#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ckpt {

/// Where a file says that something lived, in PyTorch's spelling: cpu, cuda:2, cuda, rocm, mps, meta.
struct Placement {
    std::string kind = "cpu";
    std::optional<int> index{};

    static Placement cpu() { return {}; }
    static Placement cuda(int index) { return {"cuda", index}; }

    /// Also takes MXNet's gpu(2) and cpu(1). Every form of the CPU becomes plain `cpu`.
    static std::optional<Placement> parse(std::string_view text);

    bool isCpu() const { return kind == "cpu"; }

    /// Whether loading asks for hardware. `meta` does not: it stands for no place at all.
    bool isDevice() const { return !isCpu() && kind != "meta"; }

    std::string toString() const;

    auto operator<=>(const Placement&) const = default;
};

/// Where an export sends each device. All rules apply at once, so a swap does not merge two devices.
struct DeviceMap {
    struct Rule {
        Placement from; ///< With no number, it stands for every device of its kind that has no rule of its own.
        Placement to;
    };

    std::vector<Rule> rules{};

    /// For devices that no rule names. What was on the CPU is moved only by a rule.
    std::optional<Placement> otherDevices{};

    static DeviceMap allToCpu() { return {.otherDevices = Placement::cpu()}; }

    Placement targetOf(const Placement& saved) const;
    bool moves(const Placement& saved) const { return targetOf(saved) != saved; }
};

} // namespace ckpt
