#pragma once

#include <QString>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

/// From the model's strings and numbers to what the window shows.
namespace ckpt {

/// Our own words, or a message that quotes a file. Line breaks survive.
QString toQString(std::string_view utf8);

/// A name from a file as one harmless line. It may still look like markup: show it as plain text.
QString displayName(std::string_view name);

/// Paths are the system's bytes below the items, and QStrings in dialogs and settings.
QString pathToQString(const std::string& path);
std::string pathFromQString(const QString& path);

/// The last part of a path, for a title.
QString displayFileName(const std::string& path);

/// That, with as many of its folders as tell it from the other paths: "checkpoint-200/model.safetensors".
QString displayNameAmong(const std::string& path, std::span<const std::string> others);

QString countText(std::uint64_t count);      ///< 3.58 M
QString exactCountText(std::uint64_t count); ///< 3,584,000
QString sizeText(std::uint64_t bytes);       ///< 13.7 MiB
QString exactSizeText(std::uint64_t bytes);  ///< 14,336,000 bytes

/// "1 tensor", "1,200 tensors". Both forms take the count as %1.
QString countedText(std::uint64_t count, const QString& singular, const QString& plural);

/// Rounded to significant digits, for a narrow column: 0.01234, -1.2e-07, NaN, -Inf.
QString numberText(double number, int digits = 4);

/// The shortest text that reads back as the same number.
QString exactNumberText(double number);

/// 12.5%. Only none is 0%, and only all 100%.
QString percentText(double share);

/// For `Qt::TextAlignmentRole`: figures stand to the right, and words to the left.
int cellAlignment(bool isFigure);

/// Stands in a cell that has no figure.
QString noFigure();

/// Qt takes a tooltip for markup if it looks like any. This one shows `text` as it is, wrapped if it is long.
QString plainToolTip(const QString& text);

/// For tabs, menus and buttons, where a lone ampersand would vanish and make a shortcut.
QString withoutMnemonics(QString text);

} // namespace ckpt
