#include "views/plots/save_dialog.h"

#include <QFileDialog>

namespace ckpt {

void askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QStringList& filters,
                    std::function<void(const QString&)> chosen)
{
    auto* dialog = new QFileDialog(parent, title);
    const auto follow = [dialog](const QString& filter) {
        dialog->setDefaultSuffix(filter.section(u'.', -1).chopped(1));
    };
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->selectFile(name);
    follow(filters.front());
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog, follow);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, std::move(chosen));
    dialog->open();
}

} // namespace ckpt
