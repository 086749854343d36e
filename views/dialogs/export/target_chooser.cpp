#include "views/dialogs/export/target_chooser.h"

#include "model/core/address.h"
#include "model/items/common/display_text.h"
#include "model/items/export/export_text.h"
#include "views/hosts/folder_browser.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QComboBox>
#include <QDir>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

bool claims(const FileType& type, const std::string& extension)
{
    return std::ranges::find(type.extensions, extension) != type.extensions.end();
}

} // namespace

TargetChooser::TargetChooser(const CheckpointHandle& source, QFormLayout& form, QWidget* parent)
    : QObject(parent),
      m_source(source.manifest()),
      m_conversions(conversionFileTypes()),
      m_format(new QComboBox),
      m_name(new QLineEdit)
{
    // A format for one tensor has an action of its own.
    std::erase_if(m_conversions,
                  [this](const FileType& type) { return claims(type, ownExtension()) || type.holdsOneTensor; });
    if (const std::optional<Composition>& parts = m_source->composition(); parts && !parts->joinedExtension.empty())
        m_conversions.insert(m_conversions.begin(), {m_source->format().name, {parts->joinedExtension}});
    m_format->setObjectName("format");
    if (m_source->composition())
        m_format->addItem(tr("A folder"));
    else
        m_format->addItem(tr("%1, like the source").arg(toQString(m_source->format().name)));
    for (const FileType& type : m_conversions)
        m_format->addItem(tr("%1 (%2)").arg(toQString(type.name), toQString(type.extensions.front())));

    m_name->setObjectName("target");
    auto* browse = new QPushButton(tr("Browse…"));
    browse->setAccessibleName(tr("Browse for the new file"));
    browse->setAutoDefault(false);
    auto* row = new QHBoxLayout;
    row->setSpacing(spacing::normal);
    row->addWidget(m_name, 1);
    row->addWidget(browse);
    form.addRow(formLabel(tr("For&mat"), m_format), m_format);
    form.addRow(formLabel(tr("Save &as"), m_name), row);

    connect(m_format, &QComboBox::currentIndexChanged, this, [this] {
        m_isUsersFormat = true;
        applyFormat();
    });
    connect(m_name, &QLineEdit::textEdited, this, &TargetChooser::followName);
    connect(m_name, &QLineEdit::textChanged, this, &TargetChooser::changed);
    connect(browse, &QPushButton::clicked, this, [this, parent, &engine = source.engine()] {
        askForTargetBeside(parent, engine, tr("Export as"), target(), [this](const std::string& path) {
            m_name->setText(pathToQString(path));
            followName();
        });
    });
}

std::string TargetChooser::target() const
{
    QString name = m_name->text();
    if (name == pathToQString(m_suggestion))
        return m_suggestion; // Its bytes need not survive the trip through a QString.
    const std::string& host = m_source->host();
    if (name.startsWith(u"~/") && host.empty())
        name.replace(0, 1, QDir::homePath());
    const std::string path = pathFromQString(name);
    if (isAbsolute(path) || path.starts_with("~/"))
        return Address{host, path}.toString();
    const bool namesHost = !host.empty() && Address::parse(path).isRemote();
    return path.empty() || namesHost ? path : joinPath(folderOf(m_source->path()), path);
}

void TargetChooser::suggest(const std::string& target)
{
    const QSignalBlocker blocker(this);
    const std::string before = std::exchange(m_suggestion, target);
    if (m_isUsersName)
        return;
    const auto extensionIn = [this](const std::string& name) {
        return name.substr(withExtension(name, "", *m_source).size());
    };
    if (before.empty() || extensionIn(before) != extensionIn(target)) {
        m_isUsersFormat = false;
        showFormatOf(target);
    }
    applyFormat();
}

void TargetChooser::forgetChoice()
{
    m_isUsersName = false;
    m_suggestion.clear();
}

void TargetChooser::applyFormat()
{
    const int index = m_format->currentIndex();
    const std::string base = m_isUsersName ? target() : m_suggestion;
    const std::string extension = index > 0 ? std::string(m_conversions[index - 1].extensions.front()) : ownExtension();
    const bool isSuggested = !m_isUsersName && !m_isUsersFormat;
    m_name->setText(pathToQString(isSuggested ? base : withExtension(base, extension, *m_source)));
}

void TargetChooser::followName()
{
    m_isUsersName = true;
    showFormatOf(target());
}

std::string TargetChooser::ownExtension() const
{
    return m_source->composition() ? std::string() : extensionOf(m_source->path());
}

void TargetChooser::showFormatOf(const std::string& path)
{
    const auto type =
        std::ranges::find_if(m_conversions, [&](const FileType& each) { return claims(each, extensionOf(path)); });
    const QSignalBlocker blocker(m_format);
    m_format->setCurrentIndex(type == m_conversions.end() ? 0 : static_cast<int>(type - m_conversions.begin()) + 1);
}

} // namespace ckpt
