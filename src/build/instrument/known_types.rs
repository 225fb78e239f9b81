//! Values for the types that services return, where the runtime's general rules find none.
//!
//! Those rules already cover what has a `Default` or can be parsed: `http`'s types, axum's `Response`, `Regex` and `Url`.
//! The text only tells us which entries to offer. The compiler takes one only if the type is really that one.

use crate::source::scan::without_texts;
use crate::source::words_of;

/// The crates that have an entry.
pub const CRATES: [&str; 4] = ["actix_web", "axum", "http", "tokio"];

const ACTIX_RESPONSES: [&str; 2] = [
    "::actix_web::HttpResponse::Ok().finish()",
    "::actix_web::HttpResponse::NotFound().finish()",
];
const AXUM_STATUSES: [&str; 2] = [
    "::axum::http::StatusCode::OK",
    "::axum::http::StatusCode::NOT_FOUND",
];

/// A type, and its one or two values. A sender's channel stays open, so that sending does not fail by itself. A stream is
/// a real one on loopback, whose other end has closed.
#[rustfmt::skip]
const VALUES: [(&str, &[&str]); 18] = [
    ("actix_web::HttpResponse", &ACTIX_RESPONSES),
    ("actix_web::HttpResponseBuilder", &["::actix_web::HttpResponse::Ok()"]),
    ("actix_web::http::StatusCode", &["::actix_web::http::StatusCode::OK", "::actix_web::http::StatusCode::NOT_FOUND"]),
    ("actix_web::web::Redirect", &["::actix_web::web::Redirect::to(\"/\")"]),
    ("actix_web::Scope", &["::actix_web::web::scope(\"\")"]),
    ("axum::http::StatusCode", &AXUM_STATUSES),
    ("axum::response::Redirect", &["::axum::response::Redirect::to(\"/\")"]),
    ("http::StatusCode", &["::http::StatusCode::OK", "::http::StatusCode::NOT_FOUND"]),
    ("tokio::net::TcpListener", &["{ let l = ::std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); l.set_nonblocking(true).unwrap(); ::tokio::net::TcpListener::from_std(l).unwrap() }"]),
    ("tokio::net::TcpStream", &["{ let l = ::std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); let s = ::std::net::TcpStream::connect(l.local_addr().unwrap()).unwrap(); s.set_nonblocking(true).unwrap(); ::tokio::net::TcpStream::from_std(s).unwrap() }"]),
    ("tokio::sync::mpsc::Sender<T>", &["{ let (s, r) = ::tokio::sync::mpsc::channel(1024); ::core::mem::forget(r); s }"]),
    ("tokio::sync::mpsc::Receiver<T>", &["::tokio::sync::mpsc::channel(1).1"]),
    ("tokio::sync::mpsc::UnboundedSender<T>", &["{ let (s, r) = ::tokio::sync::mpsc::unbounded_channel(); ::core::mem::forget(r); s }"]),
    ("tokio::sync::mpsc::UnboundedReceiver<T>", &["::tokio::sync::mpsc::unbounded_channel().1"]),
    ("tokio::sync::oneshot::Sender<T>", &["{ let (s, r) = ::tokio::sync::oneshot::channel(); ::core::mem::forget(r); s }"]),
    ("tokio::sync::oneshot::Receiver<T>", &["::tokio::sync::oneshot::channel().1"]),
    ("tokio::sync::broadcast::Sender<T>", &["::tokio::sync::broadcast::Sender::new(1)"]),
    ("tokio::sync::broadcast::Receiver<T>", &["::tokio::sync::broadcast::Sender::new(1).subscribe()"]),
];

/// Types that are made from one value of their argument, each with what follows its name to do so.
const WRAPPERS: [(&str, &str); 10] = [
    ("actix_web::web::Json", ""),
    ("actix_web::web::Form", ""),
    ("axum::Json", ""),
    ("axum::Form", ""),
    ("axum::response::Html", ""),
    ("axum::Extension", ""),
    ("tokio::io::BufReader", "::new"),
    ("tokio::io::BufWriter", "::new"),
    ("tokio::sync::Mutex", "::new"),
    ("tokio::sync::RwLock", "::new"),
];

/// The entries that one file may name.
pub struct KnownTypes<'a> {
    pub runtime: &'static str,
    /// Those that its package uses.
    pub crates: Vec<&'static str>,
    pub text: &'a str,
}

impl KnownTypes<'_> {
    /// The wrapper that has this name: the path before the name, and the function that makes one.
    pub fn wrapper(&self, name: &str) -> Option<(&'static str, String)> {
        let (known, maker) = WRAPPERS
            .into_iter()
            .find(|(known, _)| self.is_offered(known, name))?;
        Some((known.strip_suffix(name)?, format!("{name}{maker}")))
    }

    /// A block that gives a maker for the type of `slot`. That makes nothing, unless the type is an entry of this name.
    pub fn maker(&self, name: &str, slot: &str) -> Option<String> {
        let runtime = self.runtime;
        let offered = VALUES
            .iter()
            .filter(|(known, _)| self.is_offered(known, name));
        let mut code = String::new();
        // Several crates export the very same `StatusCode`, and a type can have only one `impl`.
        for (known, values) in offered.take(if name == "StatusCode" {
            1
        } else {
            VALUES.len()
        }) {
            let generics = if known.ends_with("<T>") { "<T>" } else { "" };
            let maker = format!(
                "fn known(&self) -> {runtime}::Maker<::{known}> {{ |__b| {} }}",
                choice(runtime, values)
            );
            code += &format!(
                "impl{generics} __Known<::{known}> for {runtime}::Slot<::{known}> {{ {maker} }} "
            );
        }
        let head = format!("fn known(&self) -> {runtime}::Maker<T>");
        let otherwise = format!(
            "impl<T> __Known<T> for {runtime}::Otherwise<T> {{ {head} {{ self.pick() }} }}"
        );
        (!code.is_empty()).then(|| {
            format!("{{ trait __Known<T> {{ {head}; }} {code}{otherwise} {slot}.known() }}")
        })
    }

    /// For a handler that returns `impl Responder` or `impl IntoResponse`, perhaps in a `Result`: the code for a fixed
    /// response, and the code that gives the real value `__v` the same type.
    pub fn response_branches(
        &self,
        wrapper: Option<&str>,
        traits: &[String],
    ) -> Option<(String, String)> {
        let (values, fixed, real) = match traits {
            [only] if only == "Responder" && self.crates.contains(&"actix_web") => (
                ACTIX_RESPONSES,
                "::actix_web::Either::Right",
                "::actix_web::Either::Left",
            ),
            [only] if only == "IntoResponse" && self.crates.contains(&"axum") => {
                let convert = "::axum::response::IntoResponse::into_response";
                (AXUM_STATUSES, convert, convert)
            }
            _ => return None,
        };
        let runtime = self.runtime;
        let maker = format!(
            "{runtime}::slot().configured(|__b| {})",
            choice(runtime, &values)
        );
        match wrapper {
            None => Some((
                format!("{fixed}({runtime}::replace({maker}))"),
                format!("{real}(__v)"),
            )),
            Some("Result") => Some((
                format!("{runtime}::replace({runtime}::ok({maker})).map({fixed})"),
                format!("__v.map({real})"),
            )),
            Some(_) => None,
        }
    }

    /// Whether the entry has this name, and the code seems to use its crate and its module.
    fn is_offered(&self, known: &str, name: &str) -> bool {
        let path: Vec<&str> = known.trim_end_matches("<T>").split("::").collect();
        let [first, .., last] = path[..] else {
            return false;
        };
        last == name
            && self.crates.contains(&first)
            && (first != "tokio" || self.is_from_tokio(path[2]))
    }

    /// tokio has several types of each name, behind a feature, and `std` has most of those names too.
    fn is_from_tokio(&self, item: &str) -> bool {
        self.text.contains("tokio::")
            && without_texts(self.text)
                .split("tokio::")
                .skip(1)
                .any(|rest| {
                    let path = if rest.starts_with('{') {
                        rest.split(';').next()
                    } else {
                        rest.split([';', '(', '<']).next()
                    };
                    words_of(path.unwrap_or_default()).any(|word| word == item)
                })
    }
}

/// Code that gives the one of these one or two expressions which the builder `__b` asks for.
pub fn choice(runtime: &str, expressions: &[impl AsRef<str>]) -> String {
    match Vec::from_iter(expressions.iter().map(AsRef::as_ref))[..] {
        [first, second] => format!(
            "{runtime}::Made::Some(if __b.choose({first:?}, {second:?}) {{ {second} }} else {{ {first} }})"
        ),
        [only] => format!("{{ __b.say({only:?}); {runtime}::Made::Some({only}) }}"),
        _ => format!("{runtime}::Made::None"),
    }
}
