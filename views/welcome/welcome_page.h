#pragma once

#include <QScrollArea>

#include <string>
#include <vector>

class QBoxLayout;

namespace ckpt {

/// What the window shows while no file is open.
class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    explicit WelcomePage(QWidget* parent = nullptr);

    /// The first one stands out.
    void addButton(QAction& action);

    /// The action's status tip describes the sample.
    void addSample(QAction& action);

    void setRecentFiles(const std::vector<std::string>& paths);

signals:
    void fileChosen(const std::string& path);

private:
    QBoxLayout* m_buttons;
    QBoxLayout* m_samples;
    QWidget* m_recentTitle;
    QBoxLayout* m_recent;
};

} // namespace ckpt
