#pragma once

#include <QWidget>

namespace ckpt {

class Banner;

/// Shows one banner at a time. The latest notice covers the others until it hides itself.
class BannerStack : public QWidget {
    Q_OBJECT

public:
    /// `verdict` shows when no notice does, and comes to the front when it turns bad.
    explicit BannerStack(Banner* verdict, QWidget* parent = nullptr);

    void addNotice(Banner* notice);

private:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void add(Banner* banner);
    void bringToFront(Banner* banner);
    void showFront();

    QList<Banner*> m_banners; ///< The latest first.
};

} // namespace ckpt
