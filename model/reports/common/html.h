#pragma once

#include "model/analysis/structure/layer_map.h"

#include <functional>

/// Pages that need no other file, and run nothing.
namespace ckpt {

/// Any text, as text.
std::string escaped(std::string_view raw);

/// `title` is text, and `body` is markup.
std::string htmlPage(std::string_view title, const std::string& body);

struct HtmlCell {
    std::string text;
    double shade = 0; ///< From 0 to 1.
    bool isMarked = false;
};

/// A table for each stack. `cellAt` is given places among the map's cells.
std::string layerGridHtml(std::string_view heading, const LayerMap& map,
                          const std::function<HtmlCell(std::size_t)>& cellAt);

} // namespace ckpt
