#include "model/items/hosts/folder_model.h"

#include "model/items/common/display_text.h"

namespace ckpt {

void FolderModel::visit(const std::string& path)
{
    m_visiting = m_engine.list(path, {[this](FolderListing listing) { adopt(std::move(listing)); },
                                      [this](const Failure& failure) { emit failed(failure); }});
}

void FolderModel::adopt(FolderListing listing)
{
    if (listing.kind != EntryKind::Folder) {
        emit foundNoFolder(listing.path, listing.kind.has_value());
        return;
    }
    std::erase_if(listing.entries, [](const FolderListing::Entry& entry) { return entry.name.starts_with('.'); });
    if (listing.path.ends_with('/') && !listing.path.ends_with(":/"))
        listing.path.pop_back();
    beginResetModel();
    m_listing = std::move(listing);
    endResetModel();
    emit entered();
}

std::string FolderModel::pathAt(int row) const
{
    return pathInside(folder(), m_listing.entries.at(row).name);
}

int FolderModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_listing.entries.size());
}

QVariant FolderModel::data(const QModelIndex& index, int role) const
{
    return index.isValid() && role == Qt::DisplayRole ? displayName(m_listing.entries.at(index.row()).name)
                                                      : QVariant();
}

} // namespace ckpt
