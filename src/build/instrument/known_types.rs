//! Values for the types that services return, where the runtime's general rules find none.
//!
//! Those rules already cover what has a `Default` or can be parsed: `http`'s types, axum's `Response`, `Regex` and `Url`.
//! The text only tells us which entries to offer. The compiler takes one only if the type is really that one.

use super::recipe::{Context, Recipe};
use crate::source::{Shape, Type};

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

/// A type, and its one or two values. A sender's channel stays open, so that sending does not fail by itself.
#[rustfmt::skip]
const VALUES: [(&str, &[&str]); 16] = [
    ("actix_web::HttpResponse", &ACTIX_RESPONSES),
    ("actix_web::HttpResponseBuilder", &["::actix_web::HttpResponse::Ok()"]),
    ("actix_web::http::StatusCode", &["::actix_web::http::StatusCode::OK", "::actix_web::http::StatusCode::NOT_FOUND"]),
    ("actix_web::web::Redirect", &["::actix_web::web::Redirect::to(\"/\")"]),
    ("actix_web::Scope", &["::actix_web::web::scope(\"\")"]),
    ("axum::http::StatusCode", &AXUM_STATUSES),
    ("axum::response::Redirect", &["::axum::response::Redirect::to(\"/\")"]),
    ("http::StatusCode", &["::http::StatusCode::OK", "::http::StatusCode::NOT_FOUND"]),
    ("tokio::sync::mpsc::Sender<T>", &["{ let (s, r) = ::tokio::sync::mpsc::channel(1024); ::core::mem::forget(r); s }"]),
    ("tokio::sync::mpsc::Receiver<T>", &["::tokio::sync::mpsc::channel(1).1"]),
    ("tokio::sync::mpsc::UnboundedSender<T>", &["{ let (s, r) = ::tokio::sync::mpsc::unbounded_channel(); ::core::mem::forget(r); s }"]),
    ("tokio::sync::mpsc::UnboundedReceiver<T>", &["::tokio::sync::mpsc::unbounded_channel().1"]),
    ("tokio::sync::oneshot::Sender<T>", &["{ let (s, r) = ::tokio::sync::oneshot::channel(); ::core::mem::forget(r); s }"]),
    ("tokio::sync::oneshot::Receiver<T>", &["::tokio::sync::oneshot::channel().1"]),
    ("tokio::sync::broadcast::Sender<T>", &["::tokio::sync::broadcast::Sender::new(1)"]),
    ("tokio::sync::broadcast::Receiver<T>", &["::tokio::sync::broadcast::Sender::new(1).subscribe()"]),
];

/// Tuple structs with one public field.
const WRAPPERS: [&str; 6] = [
    "actix_web::web::Json",
    "actix_web::web::Form",
    "axum::Json",
    "axum::Form",
    "axum::response::Html",
    "axum::Extension",
];

/// The recipe for a type that has the name of an entry.
pub fn recipe(context: &Context, written: &Type, slot: &str) -> Option<Recipe> {
    let Shape::Named { arguments, path } = &written.shape else {
        return None;
    };
    let (runtime, name) = (context.runtime, path.last()?);
    if let ([inner], Some(wrapper)) = (
        &arguments[..],
        WRAPPERS.iter().find(|it| is_offered(context, it, name)),
    ) {
        let inner = context.plain_recipe(inner, &format!("{runtime}::slot::<{}>()", inner.code));
        let opening = format!("«::{}»{name}(", wrapper.trim_end_matches(name));
        return Some(Recipe {
            code: format!(
                "{runtime}::around({opening:?}, ::{wrapper}, {})",
                inner.code
            ),
            ..inner
        });
    }
    // Two crates may export the very same type, so an entry for it is offered once.
    let offered = VALUES
        .iter()
        .filter(|(known, _)| is_offered(context, known, name));
    let mut code = String::new();
    for (known, values) in offered.take(if name == "StatusCode" {
        1
    } else {
        VALUES.len()
    }) {
        let generics = if known.ends_with("<T>") { "<T>" } else { "" };
        let maker = format!(
            "fn known(&self) -> {runtime}::Maker<::{known}> {{ |__b| {} }}",
            context.choice(values)
        );
        code += &format!(
            "impl{generics} __Known<::{known}> for {runtime}::Slot<::{known}> {{ {maker} }} "
        );
    }
    let otherwise = format!(
        "impl<T> __Known<T> for {runtime}::Otherwise<T> {{ fn known(&self) -> {runtime}::Maker<T> {{ self.pick() }} }}"
    );
    let declared = format!("trait __Known<T> {{ fn known(&self) -> {runtime}::Maker<T>; }}");
    (!code.is_empty()).then(|| Recipe {
        code: format!(
            "{runtime}::or({{ {declared} {code}{otherwise} {slot}.known() }}, {slot}.pick())"
        ),
        is_configured: false,
    })
}

/// Whether the entry has this name, and the code seems to use its crate and its module.
fn is_offered(context: &Context, known: &str, name: &str) -> bool {
    let path: Vec<&str> = known.trim_end_matches("<T>").split("::").collect();
    let [first, .., last] = path[..] else {
        return false;
    };
    // tokio has several types of each name, behind a feature.
    let has_module = first != "tokio"
        || [first, path[2]]
            .iter()
            .all(|word| context.file.text.contains(word));
    last == name && context.uses_crate(first) && has_module
}

/// For a handler that returns `impl Responder` or `impl IntoResponse`, perhaps in a `Result`: the recipe for a response,
/// and the code that gives the real value `__v` the same type.
pub fn response_branches(
    context: &Context,
    wrapper: Option<&str>,
    traits: &[String],
) -> Option<(Recipe, String)> {
    let (values, fixed, real) = match traits {
        [only] if only == "Responder" && context.uses_crate("actix_web") => (
            ACTIX_RESPONSES,
            "::actix_web::Either::Right",
            "::actix_web::Either::Left",
        ),
        [only] if only == "IntoResponse" && context.uses_crate("axum") => {
            let convert = "::axum::response::IntoResponse::into_response";
            (AXUM_STATUSES, convert, convert)
        }
        _ => return None,
    };
    let runtime = context.runtime;
    let maker = format!(
        "{runtime}::slot().configured(|__b| {})",
        context.choice(&values)
    );
    let recipe = Recipe {
        code: maker,
        is_configured: false,
    };
    match wrapper {
        None => {
            let code = format!("{fixed}({})", recipe.inside(runtime, "replace").code);
            Some((
                Recipe {
                    code,
                    is_configured: false,
                },
                format!("{real}(__v)"),
            ))
        }
        Some("Result") => {
            let code = format!(
                "{}.map({fixed})",
                recipe.inside(runtime, "ok").inside(runtime, "replace").code
            );
            Some((
                Recipe {
                    code,
                    is_configured: false,
                },
                format!("__v.map({real})"),
            ))
        }
        Some(_) => None,
    }
}
