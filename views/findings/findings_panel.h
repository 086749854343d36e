#pragma once

#include "model/items/findings/findings_model.h"
#include "model/items/findings/tensor_list_model.h"

#include <QWidget>

class QLabel;
class QListView;
class QPushButton;

namespace ckpt {

/// The findings of a file; for the chosen one, what happened, what to do, and the tensors that it is about.
class FindingsPanel : public QWidget {
    Q_OBJECT

public:
    explicit FindingsPanel(FindingsModel& model, QWidget* parent = nullptr);

    /// As if the user had clicked it.
    void choose(int row);

signals:
    void placeChosen(ckpt::NodeId node);

private:
    QWidget* makeExplanation();
    const Finding* current() const;
    void restore();
    void explain();
    void goToFirstPlace();

    FindingsModel& m_model;
    TensorListModel m_tensors;
    QListView* m_list;
    QListView* m_places;
    QLabel* m_message;
    QLabel* m_remedy;
    QPushButton* m_snippet;
    std::pair<FindingCode, std::string> m_chosen; ///< Not a row number, since rows move during a scan.
    bool m_isRestoring = false;
};

/// The title for a finding's lines to copy.
QString snippetTitle(const Finding& finding, const Manifest& checkpoint);
void showSnippetOf(const Finding& finding, const Manifest& checkpoint, QWidget* parent);

} // namespace ckpt
