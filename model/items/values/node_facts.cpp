#include "model/items/values/node_facts.h"

#include "model/items/common/display_text.h"
#include "model/values/indices.h"

#include <QCoreApplication>

#include <algorithm>

namespace ckpt {
namespace {

constexpr qsizetype mostNames = 12;
constexpr qsizetype longestText = 20'000; ///< Enough for a chat template.

class Describer {
    Q_DECLARE_TR_FUNCTIONS(NodeFacts)

public:
    Describer(const Manifest& checkpoint, NodeId node) : m_checkpoint(checkpoint), m_id(node) {}

    QString subtitle() const
    {
        switch (node().kind) {
        case NodeKind::Tensor: return tensorSubtitle();
        case NodeKind::Value: return tr("Plain value");
        case NodeKind::Reference: return tr("Another name for a group");
        case NodeKind::Group: break;
        }
        return node().typeName.empty() ? tr("Group") : displayName(node().typeName);
    }

    Facts facts() &&
    {
        if (m_id != rootNode)
            add(tr("Path"), displayName(m_checkpoint.pathOf(m_id)));
        switch (node().kind) {
        case NodeKind::Tensor: describeTensor(); break;
        case NodeKind::Value: describeValue(); break;
        case NodeKind::Group: describeGroup(); break;
        case NodeKind::Reference: add(tr("Same as"), breadcrumbsOf(m_checkpoint, m_checkpoint.targetOf(m_id))); break;
        }
        if (node().role == NodeRole::Metadata)
            add(tr("Role"), tr("The container's own bookkeeping, which a comparison does not count"));
        return std::move(m_facts);
    }

private:
    const Node& node() const { return m_checkpoint.node(m_id); }
    TensorId tensorId() const { return m_checkpoint.tensorAt(m_id); }
    const Tensor& tensor() const { return m_checkpoint.tensor(tensorId()); }
    void add(const QString& label, const QString& text) { m_facts.append({label, text}); }

    QString tensorSubtitle() const
    {
        QStringList parts = {displayName(tensor().dtypeName())};
        if (tensor().shapeIsKnown)
            parts.append(toQString(shapeText(tensor().shape())));
        if (tensor().shape().size() > 1)
            parts.append(countedText(tensor().elementCount(), tr("%1 element"), tr("%1 elements")));
        parts.append(displayName(m_checkpoint.placementOf(tensorId()).toString()));
        return parts.join(u" · ");
    }

    void describeValue()
    {
        constexpr std::size_t mostItems = 200;
        const Value& value = m_checkpoint.valueAt(m_id);
        if (value.isNumber())
            add(tr("Type"), toQString(nameOf(value.dtype)));
        const QString text = toQString(value.toString(mostItems).substr(0, longestText + 1));
        QStringList lines = text.left(longestText).split(u'\n');
        for (QString& line : lines)
            line = displayName(line.toStdString());
        add(tr("Value"), lines.join(u'\n') + (text.size() > longestText ? QStringLiteral("…") : QString()));
    }

    void describeGroup()
    {
        const auto isValue = [this](NodeId id) { return m_checkpoint.node(id).kind == NodeKind::Value; };
        const std::uint64_t values = std::ranges::count_if(m_checkpoint.subtree(m_id), isValue);
        m_facts += factsOfGroup(totalsOf(m_checkpoint, m_id));
        add(tr("Plain values"), exactCountText(values));
        if (m_id == rootNode) {
            add(tr("Format"), toQString(m_checkpoint.format().name));
            for (const Property& property : m_checkpoint.properties())
                add(displayName(property.name), displayName(property.value).left(longestText));
        }
    }

    void describeTensor()
    {
        add(tr("Type"), displayName(tensor().dtypeName()));
        add(tr("Shape"), tensor().shapeIsKnown ? toQString(shapeText(tensor().shape())) : tr("Lost"));
        add(tr("Device"), displayName(m_checkpoint.placementOf(tensorId()).toString()));
        if (tensor().shapeIsKnown && tensor().dtype() != DType::Unknown)
            add(tr("Size"), exactSizeText(tensor().byteCount()));
        if (const std::optional<double> bits = bitsPerWeight(tensor()))
            add(tr("Bits a weight"), tr("%1, with the scales").arg(numberText(*bits, 4)));
        describeSharing();
        if (tensor().status == TensorStatus::Ok && !tensor().packing)
            describeLayout();
        describeStorage();
        describePieces();
    }

    void describePieces()
    {
        constexpr std::size_t mostListed = 64;
        const std::span<const RankPiece> pieces = tensor().pieces;
        if (tensor().rankCount == 0)
            return;
        add(tr("Split"), tr("%1 here, of %2")
                             .arg(countedText(pieces.size(), tr("%1 piece"), tr("%1 pieces")),
                                  countedText(tensor().rankCount, tr("%1 rank"), tr("%1 ranks"))));
        for (const RankPiece& piece : pieces.first(std::min(pieces.size(), mostListed)))
            add(tr("Rank %1").arg(piece.rank), pieceText(piece));
        if (pieces.size() > mostListed)
            add(tr("Other ranks"), tr("%1 more pieces").arg(exactCountText(pieces.size() - mostListed)));
    }

    QString pieceText(const RankPiece& piece) const
    {
        QStringList ranges;
        for (std::size_t axis = 0; axis < std::min(piece.offset.size(), piece.view.shape.size()); ++axis)
            ranges << QStringLiteral("%1:%2").arg(piece.offset[axis]).arg(piece.offset[axis] + piece.view.shape[axis]);
        QString part = (ranges.size() == std::ssize(tensor().shape()) ? tr("[%1]") : tr("Flattened, [%1]"))
                           .arg(ranges.join(u", "));
        if (elementCount(piece.view.shape) == tensor().elementCount())
            part = tr("All of it");
        const std::optional<Extent>& extent = m_checkpoint.storageInfo(piece.view.storage).extent;
        if (!extent || indexOf(extent->file) >= m_checkpoint.files().size())
            return part;
        return tr("%1 in %2").arg(part, displayFileName(m_checkpoint.fileInfo(extent->file).path));
    }

    void describeSharing()
    {
        QStringList ties;
        QStringList neighbours;
        for (const NodeId id : m_checkpoint.nodeIds()) {
            if (id == m_id || m_checkpoint.node(id).kind != NodeKind::Tensor ||
                m_checkpoint.tensor(m_checkpoint.tensorAt(id)).view.storage != tensor().view.storage)
                continue;
            QStringList& names = m_checkpoint.tensorAt(id) == tensorId() ? ties : neighbours;
            if (names.size() <= mostNames)
                names.append(names.size() < mostNames ? displayName(m_checkpoint.pathOf(id)) : tr("and more"));
        }
        if (!ties.isEmpty())
            add(tr("Also named"), ties.join(u'\n'));
        if (!neighbours.isEmpty())
            add(tr("Shares storage with"), neighbours.join(u'\n'));
    }

    void describeLayout()
    {
        const TensorView& view = tensor().view;
        if (tensor().sparsity)
            add(tr("Layout"), tr("Sparse, with %1 stored").arg(exactCountText(elementCount(view.shape))));
        else if (view.strides == rowMajorStrides(view.shape))
            add(tr("Layout"), view.shape.size() > 1 ? tr("Row-major") : tr("Contiguous"));
        else if (view.strides == columnMajorStrides(view.shape))
            add(tr("Layout"), tr("Column-major"));
        else
            add(tr("Layout"), tr("A view with strides %1").arg(toQString(indexText(view.strides))));

        if (const Boxed<Quantization>& quantization = tensor().quantization) {
            add(tr("Quantization"), quantization->perChannel ? tr("A scale for each channel")
                                                             : tr("Scale %1, zero point %2")
                                                                   .arg(exactNumberText(quantization->scale))
                                                                   .arg(quantization->zeroPoint));
        }
    }

    void describeStorage()
    {
        const StorageInfo& storage = m_checkpoint.storageInfo(tensor().storedView().storage);
        if (!storage.hasBytes)
            return;
        if (storage.byteOrder == std::endian::big)
            add(tr("Byte order"), tr("Big-endian"));
        if (storage.extent && indexOf(storage.extent->file) < m_checkpoint.files().size()) {
            add(tr("Storage"),
                tr("%1 from byte %2 of %3")
                    .arg(sizeText(storage.extent->range.size), exactCountText(storage.extent->range.offset),
                         displayName(m_checkpoint.shortNameOf(m_checkpoint.fileInfo(storage.extent->file).path))));
        }
        if (storage.crc32)
            add(tr("Saved %1").arg(QLatin1String(nameOf(storage.crcKind))),
                QStringLiteral("%1").arg(*storage.crc32, 8, 16, QLatin1Char('0')));
    }

    const Manifest& m_checkpoint;
    NodeId m_id;
    Facts m_facts;
};

const Finding* causeOf(const Manifest& checkpoint, TensorId id)
{
    for (const Finding& finding : checkpoint.findings()) {
        if (finding.tensorStatus() == checkpoint.tensor(id).status && std::ranges::count(finding.tensors, id) > 0)
            return &finding;
    }
    return nullptr;
}

} // namespace

QString breadcrumbsOf(const Manifest& checkpoint, NodeId node)
{
    if (node == rootNode)
        return displayFileName(checkpoint.path());
    QStringList steps;
    for (; node != rootNode; node = checkpoint.node(node).parent)
        steps.prepend(displayName(checkpoint.node(node).name.text));
    return steps.join(u" › ");
}

QString subtitleOf(const Manifest& checkpoint, NodeId node)
{
    return Describer(checkpoint, node).subtitle();
}

Facts factsOf(const Manifest& checkpoint, NodeId node)
{
    return Describer(checkpoint, node).facts();
}

Facts factsOfGroup(const Totals& totals)
{
    return {{Describer::tr("Tensors"), exactCountText(totals.tensors)},
            {Describer::tr("Elements"), exactCountText(totals.elements)},
            {Describer::tr("Size"), sizeText(totals.bytes)}};
}

Facts figuresOf(const Summary* summary)
{
    const auto number = [&](const QString& label, double (Summary::*figure)() const) {
        return Fact{label, summary && summary->hasFinite() ? numberText((summary->*figure)(), 5) : noFigure()};
    };
    const auto count = [&](const QString& label, std::uint64_t (Summary::*figure)() const, Tone ifAny) {
        if (!summary)
            return Fact{label, noFigure()};
        return Fact{label, exactCountText((summary->*figure)()), (summary->*figure)() > 0 ? ifAny : Tone::Neutral};
    };
    return {number(Describer::tr("Min"), &Summary::min),
            number(Describer::tr("Max"), &Summary::max),
            number(Describer::tr("Mean"), &Summary::mean),
            number(Describer::tr("Std"), &Summary::deviation),
            number(Describer::tr("L2 norm"), &Summary::norm),
            count(Describer::tr("Zeros"), &Summary::zeros, Tone::Neutral),
            count(Describer::tr("NaN"), &Summary::nan, Tone::Bad),
            count(Describer::tr("Inf"), &Summary::inf, Tone::Bad)};
}

std::optional<Obstacle> obstacleTo(const Manifest& checkpoint, TensorId id, const TensorResult* result)
{
    const Tensor& tensor = checkpoint.tensor(id);
    const Finding* fault = result ? result->fault.get() : nullptr;
    const TensorStatus status = fault ? fault->tensorStatus() : tensor.status;
    if (status == TensorStatus::Ok && !fault) {
        if (tensor.elementCount() > 0)
            return std::nullopt;
        return Obstacle{Tone::Info, Describer::tr("This tensor has no elements.")};
    }

    Obstacle obstacle = {toneOf(status), Describer::tr("These values cannot be read.")};
    if (status == TensorStatus::PointerOnly)
        obstacle.headline = Describer::tr("The values are not in this file.");
    else if (status == TensorStatus::Corrupt)
        obstacle.headline = Describer::tr("The values are damaged.");
    if (const Finding* cause = fault ? fault : causeOf(checkpoint, id))
        obstacle.detail = toQString(cause->message + " " + cause->remedy).trimmed();
    return obstacle;
}

} // namespace ckpt
