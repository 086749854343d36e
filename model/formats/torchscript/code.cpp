#include "model/formats/torchscript/code.h"

#include "model/formats/torch_bundle/json_objects.h"

namespace ckpt::torchscript {
namespace {

using pytorch::lengthOfQuoted;

void addQuotedNames(std::string_view line, ClassDeclaration& declaration)
{
    for (std::size_t start = 0; (start = line.find('"')) != std::string_view::npos;) {
        const std::size_t length = lengthOfQuoted(line.substr(start));
        declaration.state.emplace(line.substr(start + 1, length - 2));
        limits::nodes.enforce(declaration.state.size());
        line.remove_prefix(start + length);
    }
}

/// Copies code from front to back, and changes the calls that name a device.
class Relocator {
public:
    Relocator(std::string_view code, const python::Relocate& relocate) : m_rest(code), m_relocate(relocate) {}

    std::string run() &&
    {
        while (!m_rest.empty()) {
            if (m_rest.front() == '"')
                copy(lengthOfQuoted(m_rest));
            else if (m_rest.front() == '(')
                openCall();
            else if (m_rest.front() == ')')
                closeCall();
            else
                copy(m_rest.find_first_of("\"()"));
        }
        return std::move(m_result);
    }

private:
    struct Call {
        bool compares = false;
        std::string ending{}; ///< What takes the place of its closing parenthesis, if anything does.
    };

    void copy(std::size_t length)
    {
        m_result += m_rest.substr(0, length);
        m_rest.remove_prefix(std::min(length, m_rest.size()));
    }

    /// Whether the code so far ends in this whole name.
    bool isCalling(std::string_view function) const
    {
        if (!m_result.ends_with(function))
            return false;
        const char before = m_result.size() > function.size() ? m_result[m_result.size() - function.size() - 1] : ' ';
        return std::isalnum(static_cast<unsigned char>(before)) == 0 && before != '_' && before != '.';
    }

    /// In quotes. Empty if the device stays.
    std::optional<std::string> targetOf(std::string_view device) const
    {
        const std::optional<Placement> recorded = Placement::parse(device);
        const std::optional<Placement> target = recorded ? std::optional(m_relocate(*recorded)) : std::nullopt;
        return target == recorded ? std::nullopt : std::optional('"' + pytorch::locationOf(*target) + '"');
    }

    void openCall()
    {
        const bool isCompared = !m_calls.empty() && m_calls.back().compares;
        m_calls.push_back({.compares = isCalling("torch.eq") || isCalling("torch.ne")});
        limits::nodes.enforce(m_calls.size());
        const bool namesDevice = isCalling("torch.device") && m_rest.starts_with("(\"") && !isCompared;
        if (const auto target = isCalling("torch.cuda") ? targetOf("cuda") : std::nullopt) {
            m_result.replace(m_result.rfind("cuda"), std::string::npos, "to");
            m_calls.back().ending = ", torch.device(" + *target + "))";
        }
        copy(1);
        if (namesDevice)
            moveDevice();
    }

    void moveDevice()
    {
        const std::size_t length = lengthOfQuoted(m_rest);
        const std::optional<std::string> target = targetOf(m_rest.substr(1, length - 2));
        if (!target)
            return;
        m_result += *target;
        m_rest.remove_prefix(length);
        // The debug records map offsets in the code to the user's source lines, so spaces keep those offsets.
        m_calls.back().ending = ")" + std::string(length - std::min(length, target->size()), ' ');
    }

    void closeCall()
    {
        m_result += m_calls.empty() || m_calls.back().ending.empty() ? ")" : m_calls.back().ending;
        m_rest.remove_prefix(1);
        if (!m_calls.empty())
            m_calls.pop_back();
    }

    std::string_view m_rest;
    const python::Relocate& m_relocate;
    std::string m_result;
    std::vector<Call> m_calls;
};

} // namespace

void declareClasses(std::string_view code, const std::string& module, Classes& classes)
{
    constexpr std::string_view keyword = "class ";
    ClassDeclaration outside;
    for (ClassDeclaration* current = &outside; !code.empty();) {
        const std::string_view line = code.substr(0, code.find('\n'));
        code.remove_prefix(std::min(line.size() + 1, code.size()));
        if (line.starts_with(keyword) && module.size() <= python::Object::longestLoaded) {
            const std::string_view name = line.substr(keyword.size());
            current = &classes[module + "." + std::string(name.substr(0, name.find_first_of("(:")))];
            current->isModule = line.ends_with("(Module):");
            limits::nodes.enforce(classes.size());
        } else if (line.starts_with("  def ")) {
            current->hasMethods = true;
        } else if (line.starts_with("  __parameters__ = ")) {
            addQuotedNames(line, *current);
        } else if (line.starts_with("  __buffers__ = ")) {
            addQuotedNames(line, *current);
            current->listsBuffers = true;
        }
    }
}

std::string relocateCode(std::string_view code, const python::Relocate& relocate)
{
    return Relocator(code, relocate).run();
}

} // namespace ckpt::torchscript
