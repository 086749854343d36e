#pragma once

#include "model/items/values/shown_tensor.h"

#include <QAbstractTableModel>
#include <QTimer>

#include <map>

namespace ckpt {

/// The exact values of one plane of a tensor. Pages are read in the background as their cells are asked for.
///
/// A header view takes memory for each row, so the model spans only a frame of a long axis; `frameAround` moves it.
class ValueTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    static constexpr int nonFiniteRole = Qt::UserRole;
    static constexpr std::uint64_t longestFrame = 200'000;
    static constexpr std::uint64_t mostCopiedValues = 2'000'000;

    explicit ValueTableModel(QObject* parent = nullptr);

    /// Another slice of the same axes changes only the data, so the view stays where it is.
    void setTensor(ShownTensor tensor, Plane plane);
    void clear();

    const std::optional<ShownTensor>& tensor() const { return m_tensor; }
    const Plane& plane() const { return m_plane; }

    MatrixCell cellAt(const QModelIndex& index) const;
    QModelIndex indexOfCell(MatrixCell cell) const; ///< Invalid outside the frame.
    void frameAround(MatrixCell cell);

    /// Reads a rectangle, however little of it is loaded, as lines of values with tabs between them.
    void fetchAsText(const QModelIndex& topLeft, const QModelIndex& bottomRight);

    /// Searches the whole tensor, from a position in row-major order.
    void findNonFinite(std::uint64_t from);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role = Qt::DisplayRole) const override;

signals:
    void textFetched(const QString& text, std::uint64_t values);
    void nonFiniteFound(const std::optional<ckpt::Shape>& element); ///< Empty if there is none.
    void failed(const QString& reason);

private:
    using PageKey = std::pair<std::uint64_t, std::uint64_t>;

    /// Empty until its page arrives.
    std::optional<Value> valueAt(MatrixCell cell) const;
    void loadWanted();
    void receive(std::span<const PageKey> keys, std::vector<Bytes> pages);
    void fail(const Failure& failure);
    void forgetPages();
    void announceAll();

    std::optional<ShownTensor> m_tensor;
    Plane m_plane;
    Stretch m_rows;
    Stretch m_columns;
    std::map<PageKey, Bytes> m_pages;
    bool m_hasFailed = false;
    mutable std::vector<PageKey> m_wanted; ///< The latest to be asked for is last.
    mutable QTimer m_loadSoon;
    Job m_loading;
    Job m_searching;
    Job m_fetchingText;
};

} // namespace ckpt
