#include "model/formats/jls/parser.h"

#include "model/codecs/julia/declared_types.h"
#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/jls/assembly.h"

#include <algorithm>

namespace ckpt::jls {
namespace {

using namespace julia;

/// What one search for counts may take beyond a few steps for each token, and what all further readings may take.
constexpr std::int64_t spareSteps = 2'000'000;
constexpr std::int64_t stepsOfRereadings = 12'000'000;

/// Reading an object costs as much as this many steps of a search.
constexpr std::int64_t stepsPerObject = 8;

constexpr std::size_t mostAnswers = 64;

/// The file, under one set of answers to its doubts.
struct Reading : Lexed {
    std::optional<FieldCounts> counts{};
    bool isWhole = false;
    std::int64_t steps = 0;

    /// Nothing after a misread value would be found at the start of an array of numbers.
    bool isBeyondDoubt() const { return isWhole || (counts && tokens.endsWithinNumbers); }

    SearchResult search(Leeway leeway)
    {
        const std::int64_t allowed = spareSteps + 4 * std::ssize(tokens.list);
        std::int64_t left = allowed;
        FieldCounts found;
        const SearchResult result = findFieldCounts(contents->graph, tokens.list, leeway, left, found);
        steps += allowed - left + std::ssize(tokens.list);
        if (result == SearchResult::Found)
            counts = std::move(found);
        return result;
    }
};

Reading readWith(const Answers& answers, const SharedBytes& file, const std::stop_token& stop)
{
    Reading reading = {{std::make_unique<Contents>(Library::Serialization, stop)}};
    reading.tokens = readTokens(file, *reading.contents, answers);
    reading.steps = stepsPerObject * (std::ssize(reading.contents->graph.objects()) + std::ssize(reading.tokens.list));

    const bool cut = reading.tokens.failure.has_value();
    SearchResult result = reading.search({.cut = cut});
    if (result == SearchResult::Impossible)
        result = reading.search({.newerVersions = true, .cut = cut});
    if (result == SearchResult::GaveUp && reading.search({.unevenCounts = true, .cut = cut}) == SearchResult::Found)
        result = SearchResult::Found;
    reading.isWhole = !cut && result == SearchResult::Found;
    // A search that gave up has not shown that the file is cut.
    if (result == SearchResult::Impossible)
        reading.search({.cut = true, .leftovers = true});
    return reading;
}

/// Changes one answer at a time, the latest first, and follows each change that leads further into the file.
class AnswerSearch {
public:
    AnswerSearch(const SharedBytes& file, const std::stop_token& stop) : m_file(file), m_stop(stop) {}

    Reading bestReading()
    {
        Reading first = readWith({}, m_file, m_stop);
        m_stepsLeft = stepsOfRereadings + 8 * std::min(first.steps, stepsOfRereadings);
        if (first.isBeyondDoubt())
            return first;
        const Answers answers = improved({}, first.tokens.doubts, first.tokens.landmarks);
        return answers.empty() ? std::move(first) : readWith(answers, m_file, m_stop);
    }

private:
    /// Short of a reading beyond doubt, the first change counts: too large a size also gets further, by skipping
    /// arrays.
    Answers improved(const Answers& answers, const std::vector<Doubt>& doubts, std::uint64_t landmarks)
    {
        std::optional<Answers> firstFound;
        for (auto doubt = doubts.rbegin(); doubt != doubts.rend() && answers.size() < mostAnswers; ++doubt) {
            if (answers.contains(doubt->subject))
                continue;
            Answers tried = answers;
            for (unsigned answer = 1; answer < doubt->answerCount && m_stepsLeft > 0; ++answer) {
                tried[doubt->subject] = answer;
                std::optional<Answers> found = follow(tried, landmarks);
                if (found && m_isSettled)
                    return *found;
                if (!firstFound)
                    firstFound = std::move(found);
            }
        }
        return firstFound.value_or(answers);
    }

    /// Empty if these answers lead no further.
    std::optional<Answers> follow(const Answers& answers, std::uint64_t landmarks)
    {
        Reading reading = readWith(answers, m_file, m_stop);
        m_stepsLeft -= reading.steps;
        m_isSettled = reading.isBeyondDoubt();
        if (m_isSettled)
            return answers;
        if (reading.tokens.landmarks <= landmarks)
            return std::nullopt;
        const std::vector<Doubt> doubts = std::move(reading.tokens.doubts);
        const std::uint64_t reached = reading.tokens.landmarks;
        reading = {};
        return improved(answers, doubts, reached);
    }

    const SharedBytes& m_file;
    const std::stop_token& m_stop;
    std::int64_t m_stepsLeft = 0;
    bool m_isSettled = false;
};

Finding unknownLayout(FindingCode code, const std::string& message)
{
    return {.code = code,
            .message = message,
            .remedy = "Load it with the packages that wrote it, and save it with JLD2, which records every layout.",
            .snippet = "using Serialization, JLD2\njldsave(\"model.jld2\"; model = deserialize(\"model.jls\"))"};
}

/// Why the tokens end where they do.
const Finding* noteEnd(const Tokens& tokens, std::uint64_t fileSize, Contents& contents)
{
    const bool isCut = !tokens.failure || tokens.failure->kind() == ErrorKind::Truncated;
    if (isCut)
        return contents.noteCut(std::max(tokens.end, fileSize + 1), fileSize);
    const std::string offset = groupDigits(tokens.end);
    if (tokens.suspect)
        return contents.noteDamage(
            unknownLayout(FindingCode::UnsupportedTensor,
                          "The file does not hold the layout of " + printable(displayNameOf(tokens.suspect)) +
                              ", or is damaged there. Nothing after offset " + offset + " was read."));
    return contents.noteDamage({.code = FindingCode::Malformed,
                                .message = std::string(tokens.failure->what()) + " The damage is near offset " +
                                           offset + ", and nothing after it can be found.",
                                .extent = Extent{.range = {tokens.end, 1}}});
}

Finding inferredLayout(const Refs& types)
{
    std::vector<std::string> names = mapEach(types, [](Ref type) { return printable(displayNameOf(type)); });
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return unknownLayout(FindingCode::InferredLayout,
                         "The file does not name or count the fields of " + listInWords(names) +
                             ". Every value was read, but which struct holds it is inferred.");
}

/// Names and values in turn. Empty unless the value is a named tuple, or a dictionary whose keys are names.
Refs variablesIn(Graph& graph, const Object* value)
{
    Refs pairs;
    if (isNamedTuple(value) && value->hasFieldNames()) {
        for (std::size_t i = 0; i < value->items.size(); ++i)
            pairs.insert(pairs.end(), {graph.symbol(value->fields->names[i]), value->items[i]});
    }
    for (std::size_t i = 0; value->kind == Kind::Dict && i < value->items.size(); i += 2) {
        if (value->items[i]->kind != Kind::Symbol && value->items[i]->kind != Kind::String)
            return {};
    }
    return value->kind == Kind::Dict ? value->items : pairs;
}

Refs variablesFor(Graph& graph, const Refs& values)
{
    if (values.size() == 1) {
        inferLostTypes(graph); // A cut named tuple gets all its entries back.
        Refs variables = variablesIn(graph, values.front());
        return variables.empty() ? Refs{graph.string("value"), values.front()} : variables;
    }
    Refs variables;
    for (std::size_t i = 0; i < values.size(); ++i)
        variables.insert(variables.end(), {graph.string("value_" + std::to_string(i + 1)), values[i]});
    return variables;
}

Refs salvageArrays(const Tokens& tokens, std::uint64_t fileSize, Contents& contents)
{
    if (tokens.failure)
        noteEnd(tokens, fileSize, contents);
    contents.noteDamage(unknownLayout(FindingCode::UnsupportedTensor,
                                      "The file does not count the fields of its structs, and no count was found that "
                                      "fits, or it is damaged. Its arrays are listed without their names."));
    Refs variables;
    for (Ref array : looseArraysOf(tokens.list))
        variables.insert(variables.end(), {contents.graph.inventedKey(variables.size() / 2 + 1), array});
    return variables;
}

} // namespace

Lexed lex(const SharedBytes& file, const std::stop_token& stop)
{
    Reading reading = AnswerSearch(file, stop).bestReading();
    return {std::move(reading.contents), std::move(reading.tokens)};
}

std::unique_ptr<Contents> parse(const SharedBytes& file, const std::stop_token& stop)
{
    Reading reading = AnswerSearch(file, stop).bestReading();
    Contents& contents = *reading.contents;
    const Tokens& tokens = reading.tokens;
    if (!reading.counts || tokens.list.empty()) {
        contents.finish(salvageArrays(tokens, file->size(), contents));
        return std::move(reading.contents);
    }

    const auto damage = [&] { return noteEnd(tokens, file->size(), contents); };
    const Assembled assembled = assemble(contents.graph, tokens.list, *reading.counts, damage);
    if (contents.findings.empty() && (assembled.surplus || tokens.failure))
        contents.findings.push_back(trailingBytes(assembled.surplus.value_or(tokens.end), file->size(), "deserialize"));
    if (!reading.counts->inferred.empty())
        contents.findings.push_back(inferredLayout(reading.counts->inferred));
    contents.finish(variablesFor(contents.graph, assembled.values));
    return std::move(reading.contents);
}

} // namespace ckpt::jls
