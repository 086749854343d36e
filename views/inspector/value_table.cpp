#include "views/inspector/value_table.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTableView>

namespace ckpt {
namespace {

class ValueDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

private:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        if (index.data(ValueTableModel::nonFiniteRole).toBool()) {
            option->font.setBold(true);
            option->backgroundBrush = toneBackground(Tone::Bad, option->palette);
            option->palette.setColor(QPalette::Text, toneColor(Tone::Bad, option->palette));
        }
    }
};

/// QTableView copies only one cell, and only if it is loaded. So this claims the Copy key from the window's menu, and
/// passes it to its parent.
class Table final : public QTableView {
    bool event(QEvent* event) override
    {
        if (event->type() != QEvent::ShortcutOverride || !static_cast<QKeyEvent*>(event)->matches(QKeySequence::Copy))
            return QTableView::event(event);
        event->accept();
        return true;
    }

    void keyPressEvent(QKeyEvent* event) override
    {
        if (event->matches(QKeySequence::Copy))
            event->ignore();
        else
            QTableView::keyPressEvent(event);
    }
};

int lettersFor(DType dtype)
{
    const DType part = infoOf(dtype).component;
    if (isInteger(dtype))
        return std::max(static_cast<int>(sizeOf(dtype)) * 5 / 2, 5);
    return (part == DType::Float64 ? 22 : 13) * (part == dtype ? 1 : 2);
}

/// Takes "3, 17", "[3 17]" and the like. Empty unless it names an element.
std::optional<Shape> parseIndex(QString text, const Shape& shape, std::uint64_t firstIndex)
{
    for (const QChar separator : QStringView(u"[](),;"))
        text.replace(separator, u' ');
    const QStringList words = text.split(u' ', Qt::SkipEmptyParts);
    if (std::cmp_not_equal(words.size(), shape.size()))
        return std::nullopt;
    Shape index;
    for (const QString& word : words) {
        bool isNumber = false;
        const std::uint64_t place = word.toULongLong(&isNumber) - firstIndex;
        if (!isNumber || place >= shape[index.size()])
            return std::nullopt;
        index.push_back(place);
    }
    return index;
}

} // namespace

ValueTable::ValueTable(QWidget* parent)
    : QWidget(parent),
      m_model(new ValueTableModel(this)),
      m_table(new Table),
      m_index(new QLineEdit),
      m_next(new QPushButton(tr("Next NaN or Inf"))),
      m_copy(new QPushButton(tr("Copy")))
{
    m_table->setAccessibleName(tr("Values"));
    m_table->setModel(m_model);
    m_table->setItemDelegate(new ValueDelegate(this));
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setShowGrid(false);
    m_table->setAlternatingRowColors(true);
    m_table->setWordWrap(false);
    m_table->setTabKeyNavigation(false);
    m_table->setCornerButtonEnabled(false);
    m_table->setSelectionMode(QAbstractItemView::ContiguousSelection);
    m_table->verticalHeader()->setMinimumSectionSize(1);
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + spacing::normal);
    for (QHeaderView* header : {m_table->verticalHeader(), m_table->horizontalHeader()}) {
        header->setSectionResizeMode(QHeaderView::Fixed);
        header->setHighlightSections(false);
    }
    m_index->setObjectName("index");
    m_index->setAccessibleName(tr("Go to index"));
    m_next->setObjectName("nextNonFinite");
    m_copy->setToolTip(tr("Copy the selected values, with tabs between them"));

    auto* tools = new QHBoxLayout;
    tools->setContentsMargins(spacing::page, spacing::normal, spacing::page, spacing::normal);
    tools->setSpacing(spacing::normal);
    tools->addWidget(m_index, 1);
    tools->addWidget(m_next);
    tools->addWidget(m_copy);
    QBoxLayout* column = gaplessColumn(this);
    column->addLayout(tools);
    column->addWidget(m_table, 1);

    connect(m_index, &QLineEdit::returnPressed, this, &ValueTable::goToTypedIndex);
    connect(m_next, &QPushButton::clicked, this, &ValueTable::findNextNonFinite);
    connect(m_copy, &QPushButton::clicked, this, &ValueTable::copySelection);
    connect(m_model, &ValueTableModel::failed, this, &ValueTable::readOut);
    connect(m_model, &ValueTableModel::nonFiniteFound, this, [this](const std::optional<Shape>& element) {
        if (element)
            emit elementWanted(*element);
        else
            emit readOut(tr("There is no NaN or Inf."));
    });
    connect(m_model, &ValueTableModel::textFetched, this, [this](const QString& text, std::uint64_t values) {
        QGuiApplication::clipboard()->setText(text);
        emit readOut(countedText(values, tr("Copied %1 value."), tr("Copied %1 values.")));
    });
    connect(m_model, &ValueTableModel::dataChanged, this, &ValueTable::describeCurrent);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentChanged, this, &ValueTable::describeCurrent);
    for (QScrollBar* bar : {m_table->verticalScrollBar(), m_table->horizontalScrollBar()}) {
        connect(bar, &QScrollBar::valueChanged, this, &ValueTable::moveFrameAtEdge, Qt::QueuedConnection);
        connect(bar, &QScrollBar::sliderReleased, this, &ValueTable::moveFrameAtEdge, Qt::QueuedConnection);
    }
}

void ValueTable::setTensor(const ShownTensor& tensor, const Plane& plane, bool hasNonFinite)
{
    const int digit = fontMetrics().horizontalAdvance(u'0');
    m_table->horizontalHeader()->setDefaultSectionSize(lettersFor(tensor.dtype) * digit + spacing::normal);
    m_model->setTensor(tensor, plane);
    m_next->setVisible(hasNonFinite);
    m_index->setEnabled(!plane.shape.empty());
    m_index->setPlaceholderText(
        tr("Go to %1").arg(toQString(indexText(Shape(plane.shape.size()), tensor.conventions.firstIndex))));
}

void ValueTable::clear()
{
    m_model->clear();
    m_index->clear();
    m_next->hide();
}

void ValueTable::select(const Shape& element)
{
    const MatrixCell cell = m_model->plane().cellOf(element);
    if (!m_model->indexOfCell(cell).isValid())
        m_model->frameAround(cell);
    m_table->selectionModel()->setCurrentIndex(m_model->indexOfCell(cell), QItemSelectionModel::ClearAndSelect);
    m_table->scrollTo(m_table->currentIndex(), QAbstractItemView::PositionAtCenter);
    describeCurrent();
}

std::optional<Shape> ValueTable::currentElement() const
{
    const QModelIndex current = m_table->currentIndex();
    return current.isValid() ? std::optional(m_model->plane().indexOf(m_model->cellAt(current))) : std::nullopt;
}

void ValueTable::describeCurrent()
{
    if (isVisible())
        emit readOut(m_table->currentIndex().data(Qt::ToolTipRole).toString());
}

/// At the edge of the model's frame, moves the frame on beneath the view.
void ValueTable::moveFrameAtEdge()
{
    const auto restsAtAnEnd = [](const QScrollBar* bar, std::uint64_t length) {
        return length > ValueTableModel::longestFrame && !bar->isSliderDown() &&
               (bar->value() == bar->minimum() || bar->value() == bar->maximum());
    };
    const QModelIndex corner = m_table->indexAt({0, 0});
    if (!corner.isValid() || (!restsAtAnEnd(m_table->verticalScrollBar(), m_model->plane().rows()) &&
                              !restsAtAnEnd(m_table->horizontalScrollBar(), m_model->plane().columns())))
        return;
    const MatrixCell cell = m_model->cellAt(corner);
    const std::optional<Shape> current = currentElement();
    m_model->frameAround(cell);
    if (m_model->indexOfCell(cell) == corner)
        return;
    if (current)
        m_table->setCurrentIndex(m_model->indexOfCell(m_model->plane().cellOf(*current)));
    m_table->verticalScrollBar()->setValue(m_model->indexOfCell(cell).row());
    m_table->horizontalScrollBar()->setValue(m_model->indexOfCell(cell).column());
}

void ValueTable::findFirstNonFinite()
{
    findNonFiniteFrom(0);
}

void ValueTable::findNextNonFinite()
{
    const bool hasSelection = m_table->selectionModel()->hasSelection() && currentElement();
    findNonFiniteFrom(hasSelection ? positionAt(m_model->plane().shape, *currentElement()) + 1 : 0);
}

void ValueTable::findNonFiniteFrom(std::uint64_t position)
{
    if (!m_model->tensor())
        return;
    emit readOut(tr("Searching…"));
    m_model->findNonFinite(position);
}

void ValueTable::askForIndex()
{
    m_index->setFocus(Qt::ShortcutFocusReason);
    m_index->selectAll();
}

void ValueTable::goToTypedIndex()
{
    if (!m_model->tensor())
        return;
    Shape last = m_model->plane().shape;
    const std::uint64_t firstIndex = m_model->tensor()->conventions.firstIndex;
    if (const std::optional<Shape> element = parseIndex(m_index->text(), last, firstIndex)) {
        emit elementWanted(*element);
        m_table->setFocus();
        return;
    }
    for (std::uint64_t& length : last)
        --length;
    emit readOut(
        tr("Type an index from %1 to %2.")
            .arg(toQString(indexText(Shape(last.size()), firstIndex)), toQString(indexText(last, firstIndex))));
}

void ValueTable::copySelection()
{
    const QItemSelection selection = m_table->selectionModel()->selection();
    if (selection.isEmpty()) {
        emit readOut(tr("Select the values to copy."));
        return;
    }
    QRect cells;
    for (const QItemSelectionRange& range : selection)
        cells |= QRect(range.left(), range.top(), range.width(), range.height());
    m_model->fetchAsText(m_model->index(cells.top(), cells.left()), m_model->index(cells.bottom(), cells.right()));
}

void ValueTable::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy))
        copySelection();
    else
        QWidget::keyPressEvent(event);
}

} // namespace ckpt
