#pragma once

#include "model/items/common/tone.h"

#include <QWidget>

class QBoxLayout;
class QLabel;
class QProgressBar;

namespace ckpt {

class IconLabel;

/// A message across the top of a page, with buttons for its actions.
class Banner : public QWidget {
    Q_OBJECT

public:
    enum class Weight { Verdict, Notice };

    explicit Banner(Weight weight, QWidget* parent = nullptr);

    /// Both texts are plain.
    void setMessage(Tone tone, const QString& headline, const QString& detail = {});

    /// Each action gets a button. Under a verdict, the first stands out.
    void setButtons(const QList<QAction*>& actions);

    /// From 0 to 1. Without a share, the bar is hidden.
    void setProgress(std::optional<double> share);

    Tone tone() const { return m_tone; }
    QString headline() const;
    QString detail() const;

signals:
    void messageChanged();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Weight m_weight;
    Tone m_tone = Tone::Neutral;
    QList<QAction*> m_actions;
    IconLabel* m_icon;
    QLabel* m_headline;
    QLabel* m_detail;
    QProgressBar* m_progress;
    QBoxLayout* m_buttons;
};

/// A thin bar with no text, for `setShare`.
QProgressBar* progressBar(const QString& accessibleName);
void setShare(QProgressBar& bar, double share);

} // namespace ckpt
