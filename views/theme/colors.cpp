#include "views/theme/colors.h"

#include <array>
#include <cmath>

namespace ckpt {
namespace {

struct Shades {
    QRgb onLight;
    QRgb onDark;

    QColor on(const QPalette& palette) const { return isDark(palette) ? onDark : onLight; }
};

} // namespace

bool isDark(const QPalette& palette)
{
    return palette.color(QPalette::Window).lightness() < palette.color(QPalette::WindowText).lightness();
}

QColor blend(const QColor& from, const QColor& to, double share)
{
    const auto mix = [share](int a, int b) { return static_cast<int>(std::lround(std::lerp(a, b, share))); };
    return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

QColor accentColor(const QPalette& palette)
{
    return palette.color(QPalette::Link);
}

QColor mutedColor(const QPalette& palette)
{
    return palette.color(QPalette::PlaceholderText);
}

QColor borderColor(const QPalette& palette)
{
    return palette.color(QPalette::Mid);
}

QColor gridColor(const QPalette& palette)
{
    return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.08);
}

QColor selectionColor(const QPalette& palette)
{
    return blend(palette.color(QPalette::Base), accentColor(palette), isDark(palette) ? 0.22 : 0.14);
}

QColor toneColor(Tone tone, const QPalette& palette)
{
    switch (tone) {
    case Tone::Good: return Shades{0x1A7F45, 0x57C785}.on(palette);
    case Tone::Info: return accentColor(palette);
    case Tone::Warning: return Shades{0xA86400, 0xE8B04B}.on(palette);
    case Tone::Bad: return Shades{0xC92F34, 0xF47C7C}.on(palette);
    case Tone::Neutral: break;
    }
    return mutedColor(palette);
}

QColor toneBackground(Tone tone, const QPalette& palette)
{
    return blend(palette.color(QPalette::Base), toneColor(tone, palette), isDark(palette) ? 0.11 : 0.07);
}

QColor seriesColor(int series, const QPalette& palette)
{
    static constexpr std::array<Shades, 5> shades = {
        {{0x3B76DE, 0x6CA0F8}, {0xE07B16, 0xF2A154}, {0x8557D3, 0xB394F0}, {0x12918B, 0x4CC5BE}, {0xC6458C, 0xEC86BC}}};
    return shades.at(static_cast<std::size_t>(series) % shades.size()).on(palette);
}

} // namespace ckpt
