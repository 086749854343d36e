#pragma once

#include "model/engine/checkpoint_handle.h"

#include <QTimer>
#include <QWidget>

class QLabel;
class QStackedWidget;

namespace ckpt {

class Banner;
class FactList;
class StatePanel;
class TensorPages;
struct Obstacle;

/// Looks inside one entry of a checkpoint: a tensor's values, or whatever there is to say instead.
/// Its `actions()` are for a menu, and each is enabled only while it can act.
class TensorInspector : public QWidget {
    Q_OBJECT

public:
    explicit TensorInspector(QWidget* parent = nullptr);

    /// Call it again when the scan's result arrives; a repeated call disturbs nothing.
    void showNode(CheckpointHandle checkpoint, NodeId node, const TensorResult* result);

    /// In answer to `resultWanted`.
    void showFailure(const QString& reason);

    /// For a group that has no node, such as the names that share a start.
    void showGroup(const QString& title, const QString& subtitle, const Totals& totals);

    void showMessage(const QString& message);

    /// A button in the heading, for as long as the action is enabled.
    void addButton(QAction& action);

    /// Of the tensor that is shown, as soon as its values are known.
    void showFirstNonFinite();

signals:
    /// The scan has not reached the tensor that is shown, and the user is waiting.
    void resultWanted(ckpt::TensorId tensor);
    void resultNoLongerWanted();

private:
    void forget();
    void showHeading(const QString& title, const QString& subtitle);
    void showFacts(const Obstacle* obstacle);
    void showResult(const TensorResult& result);

    CheckpointHandle m_checkpoint;
    NodeId m_node = rootNode;
    bool m_awaitsResult = false;
    bool m_wantsNonFinite = false;
    QTimer m_resultDelay;

    QWidget* m_heading;
    QLabel* m_title;
    QLabel* m_subtitle;
    Banner* m_banner;
    QAction* m_firstNonFinite;
    QStackedWidget* m_stack;
    StatePanel* m_message;
    FactList* m_facts;
    TensorPages* m_pages;
};

} // namespace ckpt
