// Outside header-only mode, this header defines the functions that libfmt.so would supply.
#include <fmt/format-inl.h>

// It declares these two as instantiated elsewhere.
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(fmt::detail::locale_ref);
template char fmt::detail::decimal_point_impl<char>(fmt::detail::locale_ref);
