// The part of fmt that is normally in libfmt, built from the installed headers.
#include <fmt/format-inl.h>

#include <locale>

// The headers leave these templates for the library to instantiate.
FMT_BEGIN_NAMESPACE
#if FMT_VERSION < 120000
template detail::locale_ref::locale_ref(const std::locale&);
template std::locale detail::locale_ref::get<std::locale>() const;
#else
template std::locale locale_ref::get<std::locale>() const;
#endif
namespace detail {
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
#if FMT_VERSION >= 100000 && FMT_VERSION < 110100
template void vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);
#endif
}  // namespace detail
FMT_END_NAMESPACE
