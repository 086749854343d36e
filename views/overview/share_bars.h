#pragma once

#include "model/analysis/overview/overview.h"

#include <QWidget>

namespace ckpt {

/// Where the elements and the bytes are: a row for each share, with a bar as long as its bytes.
class ShareBars : public QWidget {
    Q_OBJECT

public:
    explicit ShareBars(const QString& title, QWidget* parent = nullptr);

    void setShares(std::vector<Overview::Share> shares);

private:
    void paintEvent(QPaintEvent* event) override;
    int rowHeight() const;

    std::vector<Overview::Share> m_shares;
};

} // namespace ckpt
