#include "model/formats/python/dangerous_calls.h"

#include "model/codecs/pickle/transcoding.h"
#include "model/core/name_table.h"
#include "model/core/text.h"
#include "model/formats/python/dangerous_names.h"
#include "model/formats/python/payload.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace ckpt::python {
namespace {

constexpr std::size_t longestName = 512;
constexpr std::size_t mostArguments = 24; // Any number of calls can share one long tuple.
constexpr std::size_t mostDangerousCalls = 20;

/// Functions that are harmless themselves, but decide what another call does.
enum class Helper : std::uint8_t {
    None,
    GetsAttribute, ///< getattr(owner, name)
    GetsItem,      ///< getitem(owner, name), or owner.get(name)
    MakesGetter,   ///< attrgetter(name), which gives a `Getter`
    Getter,
    Imports,   ///< subimport(name)
    NamesType, ///< _load_type("CodeType")
    Wraps,     ///< partial(function), vars(module)
    Calls,     ///< map(function, items)
    MakesCode,
    MakesFunction,
    CarriedFunction,
    EvaluatesRepr,
    LoadsStorage,
};

/// By the last part of the name, so that Python 2 and the copies of cloudpickle inside other packages are covered.
constexpr auto helpers = nameTable<Helper>({
    {"getattr", Helper::GetsAttribute},
    {"_get_attr", Helper::GetsAttribute},
    {"__getattribute__", Helper::GetsAttribute},
    {"getitem", Helper::GetsItem},
    {"__getitem__", Helper::GetsItem},
    {"get", Helper::GetsItem},
    {"attrgetter", Helper::MakesGetter},
    {"itemgetter", Helper::MakesGetter},
    {"methodcaller", Helper::MakesGetter},
    {"subimport", Helper::Imports},
    {"_import_module", Helper::Imports},
    {"_builtin_type", Helper::NamesType},
    {"_load_type", Helper::NamesType},
    {"partial", Helper::Wraps},
    {"vars", Helper::Wraps},
    {"staticmethod", Helper::Wraps},
    {"MethodType", Helper::Wraps},
    {"apply", Helper::Calls},
    {"call", Helper::Calls},
    {"filter", Helper::Calls},
    {"iter", Helper::Calls},
    {"map", Helper::Calls},
    {"reduce", Helper::Calls},
    {"starmap", Helper::Calls},
    {"start_new_thread", Helper::Calls},
    {"CodeType", Helper::MakesCode},
    {"_create_code", Helper::MakesCode},
    {"FunctionType", Helper::MakesFunction},
    {"LambdaType", Helper::MakesFunction},
    {"_create_function", Helper::MakesFunction},
    {"_make_function", Helper::MakesFunction},
    {"_make_skel_func", Helper::MakesFunction},
    {"_fill_function", Helper::MakesFunction},
    {"_eval_repr", Helper::EvaluatesRepr},
    {"_load_from_bytes", Helper::LoadsStorage},
});

/// The methods that the unpickler calls on an object of a class that the file defines.
constexpr auto loadingHooks = std::to_array<std::string_view>(
    {"__new__", "__init__", "__setstate__", "__setattr__", "__setitem__", "__hash__", "__del__"});

/// What an object would be once it is loaded, as far as names tell.
struct Meaning {
    std::string name{};
    Helper helper = Helper::None;
    std::optional<Danger> danger{};

    static Meaning of(std::string name)
    {
        name.erase(0, name.size() - std::min(name.size(), longestName));
        const Helper helper = helpers.meaningOf(name.substr(name.rfind('.') + 1)).value_or(Helper::None);
        const std::optional<Danger> danger = dangerOf(name);
        return {std::move(name), helper, danger};
    }
};

Graph::Objects argumentsOf(const Object& call)
{
    return call.arguments().items().first(std::min(mostArguments, call.arguments().items().size()));
}

/// The start of the first argument, if that is text or a list of words: "('rm -rf x')".
std::string argumentText(const Object& call)
{
    constexpr std::size_t longest = 80;
    const Object& first = call.argument(0);
    std::string text = first.isString() ? first.bytes()->readText(longest + 1) : "";
    for (std::size_t i = 0; first.item(i).isString() && text.size() <= longest; ++i)
        text += (i > 0 ? " " : "") + first.item(i).bytes()->readText(longest + 1);
    if (text.empty())
        return {};
    return "('" + printable(text.substr(0, longest)) + (text.size() > longest ? "…')" : "')");
}

/// PyTorch hands these bytes to a `torch.load` with no restrictions. Those that it wrote start with its magic number,
/// and their pickles are searched when the storage is opened.
bool holdsStorage(const Object& bytes)
{
    constexpr std::string_view start = "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";
    const Object& literal = literalOf(bytes);
    const std::string expected =
        literal.is(Kind::Text) ? transcode(pickle::Transcoding::Latin1ToUtf8, start) : std::string(start);
    return literal.bytes()->readText(expected.size()) == expected;
}

class DangerSearch {
public:
    std::vector<std::string> run(Graph& graph) &&
    {
        for (const Object* global : graph.globals())
            remember(*global, Meaning::of(std::string(global->text())));
        // A call is made after its parts, so their meanings are known by then.
        for (const Object* call : graph.calls())
            visit(*call);
        for (const Object* setter : m_setters)
            noteIndirectCall({.name = "an object"}, *setter);
        for (const Meaning* meaning : m_named) {
            if (!m_called.contains(meaning->name))
                add("import " + printable(meaning->name) + ", which " + std::string(meaning->danger->effect));
        }
        return std::move(m_dangers);
    }

private:
    const Meaning& meaningOf(const Object& object) const
    {
        static const Meaning unknown = {.name = "object"};
        const auto known = m_meanings.find(&object);
        return known == m_meanings.end() ? unknown : known->second;
    }

    void remember(const Object& object, Meaning meaning)
    {
        const Meaning& kept = m_meanings[&object] = std::move(meaning);
        if (kept.danger && !kept.danger->onlyIfCalled)
            m_named.push_back(&kept);
    }

    void add(std::string danger)
    {
        if (m_dangers.size() < mostDangerousCalls && std::ranges::count(m_dangers, danger) == 0)
            m_dangers.push_back(std::move(danger));
    }

    void noteCall(const Meaning& callee, const Object& call)
    {
        if (callee.helper == Helper::CarriedFunction)
            add("call a function whose bytecode is in the file");
        if (!callee.danger)
            return;
        m_called.insert(callee.name);
        add("call " + printable(callee.name) + argumentText(call) + ", which " + std::string(callee.danger->effect));
    }

    void visit(const Object& call)
    {
        const Meaning& callee = meaningOf(call.callee());
        const Object& first = call.argument(0);
        const std::string word(first.text());
        noteCall(callee, call);
        inspectStates(call);
        switch (callee.helper) {
        case Helper::GetsAttribute:
        case Helper::GetsItem: lookUp(callee, call); break;
        case Helper::MakesGetter: remember(call, {word, Helper::Getter}); break;
        case Helper::Getter: remember(call, Meaning::of(meaningOf(first).name + "." + callee.name)); break;
        case Helper::Imports: remember(call, Meaning::of(word)); break;
        case Helper::NamesType: remember(call, Meaning::of("types." + word)); break;
        case Helper::Wraps:
            remember(call, meaningOf(call.state().is(Kind::Tuple) ? call.state().item(0) : first));
            break;
        case Helper::Calls: noteIndirectCall(callee, first); break;
        case Helper::MakesCode: inspectCode(call); break;
        case Helper::MakesFunction: remember(call, {"function", Helper::CarriedFunction}); break;
        case Helper::EvaluatesRepr:
            if (word != "Ellipsis" && word != "NotImplemented") // All that dill uses it for.
                noteCall({.name = callee.name, .danger = dangerOf("builtins.eval")}, call);
            break;
        case Helper::LoadsStorage:
            if (call.callee().text() != "torch.storage._load_from_bytes" || !holdsStorage(first))
                add("have " + printable(callee.name) + " unpickle bytes that are not a storage");
            break;
        case Helper::None:
        case Helper::CarriedFunction: break;
        }
    }

    /// An object that gets a `__setstate__` among its attributes calls it with its next state.
    void inspectStates(const Object& object)
    {
        if (!object.contents() || object.contents()->states.size() < 2)
            return;
        for (const Object* state : object.contents()->states) {
            if (m_inspected.insert(state).second)
                m_setters.push_back(&(state->is(Kind::Tuple) ? state->item(1) : *state).get("__setstate__"));
        }
    }

    void lookUp(const Meaning& callee, const Object& call)
    {
        const bool isBound = !call.argument(1).exists();
        const Object& key = call.argument(isBound ? 0 : 1);
        const std::string& owner = isBound ? callee.name : meaningOf(call.argument(0)).name;
        if (key.isString() && !key.text().empty())
            remember(call, Meaning::of(owner + "." + std::string(key.text())));
        else if (callee.helper == Helper::GetsAttribute) // A pickler always spells the name out.
            add("call " + printable(callee.name) + " with a hidden name, which can reach any function");
    }

    /// The arguments that `function` will get are not known, so a helper can be made to do anything.
    void noteIndirectCall(const Meaning& caller, const Object& function)
    {
        const Meaning& callee = meaningOf(function);
        noteCall(callee, Object::missing());
        if (callee.helper == Helper::GetsAttribute || callee.helper == Helper::LoadsStorage ||
            callee.helper == Helper::MakesFunction || callee.helper == Helper::EvaluatesRepr)
            add("have " + printable(caller.name) + " call " + printable(callee.name) + ", which can reach any code");
    }

    /// The order of a code object's fields depends on the version of Python. Its name is a text, and the names that it
    /// uses are a tuple of texts.
    void inspectCode(const Object& call)
    {
        const Graph::Objects fields = argumentsOf(call);
        const auto hook = std::ranges::find_first_of(fields, loadingHooks, {}, &Object::text);
        if (hook == fields.end())
            return;
        for (const Object* field : fields) {
            if (!m_inspected.insert(field).second)
                continue;
            const auto runner = std::ranges::find_if(field->items(), runsSomething, &Object::text);
            if (runner != field->items().end())
                add("run a method " + std::string((*hook)->text()) + " whose bytecode is in the file, and uses " +
                    printable((*runner)->text()));
        }
    }

    std::unordered_map<const Object*, Meaning> m_meanings;
    std::vector<const Meaning*> m_named;
    std::vector<const Object*> m_setters;
    std::set<std::string> m_called;
    std::set<const Object*> m_inspected;
    std::vector<std::string> m_dangers;
};

} // namespace

std::vector<std::string> findDangers(Graph& graph)
{
    return DangerSearch().run(graph);
}

} // namespace ckpt::python
