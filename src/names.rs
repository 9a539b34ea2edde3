//! Enums that other languages, flags and files choose by name.

/// Gives an enum without fields `ALL`, `name`, `Display` and `FromStr`. An unknown name is an error of this kind.
macro_rules! names {
    ($type:ident, $error:ident, $what:literal { $($variant:ident = $name:expr),* $(,)? }) => {
        impl $type {
            /// Every variant.
            pub const ALL: &'static [$type] = &[$($type::$variant),*];

            /// The name that `Display` writes and `parse` reads, in any letter case.
            ///
            #[doc = concat!("It is one of", $(" `", $name, "`"),*, ".")]
            pub const fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                }
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<$type> {
                let found = $crate::names::position(name, $what, concat!($($name, ", "),*));
                found.map(|position| $type::ALL[position]).map_err($crate::Error::$error)
            }
        }
    };
}
pub(crate) use names;

/// Where `name` stands in a list in which a comma and a space follow each name; or else a message that gives the list.
pub(crate) fn position(name: &str, what: &str, list: &str) -> Result<usize, String> {
    let list = &list[..list.len() - ", ".len()];
    let is_wanted = |known: &[u8]| known.trim_ascii().eq_ignore_ascii_case(name.trim_ascii().as_bytes());
    let found = list.as_bytes().split(|&byte| byte == b',').position(is_wanted);
    found.ok_or_else(|| format!("the {what} `{name}` is not one of {list}"))
}
