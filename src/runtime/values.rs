//! The table of replacements for the types of `std`.
//!
//! Every function is `#[inline]`, so that it is compiled only into the crates that need it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::Display;
use std::fs::File;
use std::future::Future;
use std::hash::{BuildHasher, Hash};
use std::io::{BufRead, ErrorKind, Read, Write};
use std::iter::FusedIterator;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, atomic};
use std::task::Poll;
use std::time::{Duration, SystemTime};

use super::builder::{Builder, Made, Make, Maker};
use super::makers::{collection, exclusive, nothing, ok, pointer, polled, shared, some};

/// A type with one or two fixed values.
pub trait Values: Sized {
    /// Whether its `Default`, if it has one, is its only value.
    const PREFERS_DEFAULT: bool = false;

    fn value(builder: &mut Builder) -> Made<Self>;
}

#[inline]
fn of<T: Values>() -> Maker<T> {
    T::value
}

macro_rules! values {
    ($builder:ident; $([$($generics:tt)*] $type:ty => $value:expr;)*) => {$(
        impl<$($generics)*> Values for $type {
            #[inline]
            fn value($builder: &mut Builder) -> Made<Self> {
                $value
            }
        }
    )*};
}

/// Two plain values, each after its description.
macro_rules! plain {
    ($($($type:ty),+ => $first_text:literal $first:expr, $second_text:literal $second:expr;)*) => {$($(
        values!(b; [] $type => Some(if b.choose($first_text, $second_text) { $second } else { $first }););
    )+)*};
}

plain! {
    bool => "false" false, "true" true;
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => "0" 0, "1" 1;
    f32, f64 => "0.0" 0.0, "1.0" 1.0;
    char => "' '" ' ', "'A'" 'A';
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>,
    NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<i128>, NonZero<isize>
        => "«std::num::NonZero::new(»1«).unwrap()»" Self::new(1)?, "«std::num::NonZero::new(»2«).unwrap()»" Self::new(2)?;
    atomic::AtomicBool => "false«.into()»" false.into(), "true«.into()»" true.into();
    atomic::AtomicUsize, atomic::AtomicU32 => "0«.into()»" 0.into(), "1«.into()»" 1.into();
    &str => r#""""# "", r#""A""# "A";
    String => r#"«String::from(»""«)»"# Self::new(), r#"«String::from(»"A"«)»"# "A".into();
    Box<str>, Rc<str>, Arc<str>, PathBuf, OsString,
    Box<dyn std::error::Error>, Box<dyn std::error::Error + Send + Sync>
        => r#"""«.into()»"# "".into(), r#""A"«.into()»"# "A".into();
    &Path, &OsStr => r#"""«.as_ref()»"# "".as_ref(), r#""A"«.as_ref()»"# "A".as_ref();
    Box<Path>, Rc<Path>, Arc<Path>
        => r#"«std::path::Path::new(»""«).into()»"# Path::new("").into(),
        r#"«std::path::Path::new(»"A"«).into()»"# Path::new("A").into();
    Box<OsStr>, Rc<OsStr>, Arc<OsStr>
        => r#"«std::ffi::OsStr::new(»""«).into()»"# OsStr::new("").into(),
        r#"«std::ffi::OsStr::new(»"A"«).into()»"# OsStr::new("A").into();
    &CStr => r#"c"""# c"", r#"c"A""# c"A";
    CString, Box<CStr>, Rc<CStr>, Arc<CStr> => r#"c""«.into()»"# c"".into(), r#"c"A"«.into()»"# c"A".into();
    std::cmp::Ordering
        => "«std::cmp::»Ordering::Less" Self::Less, "«std::cmp::»Ordering::Greater" Self::Greater;
    Duration => "«std::time::»Duration::ZERO" Self::ZERO,
        "«std::time::»Duration::from_millis(1)" Self::from_millis(1);
    SystemTime => "«std::time::»UNIX_EPOCH" Self::UNIX_EPOCH,
        "«std::time::»UNIX_EPOCH + «std::time::»Duration::from_secs(1)" Self::UNIX_EPOCH + Duration::from_secs(1);
    Ipv4Addr, IpAddr
        => "[0, 0, 0, 0]«.into()»" [0u8; 4].into(), "[127, 0, 0, 1]«.into()»" [127u8, 0, 0, 1].into();
    Ipv6Addr => "«std::net::»Ipv6Addr::UNSPECIFIED" Self::UNSPECIFIED, "«std::net::»Ipv6Addr::LOCALHOST" Self::LOCALHOST;
    SocketAddr, SocketAddrV4
        => r#""0.0.0.0:0"«.parse().unwrap()»"# "0.0.0.0:0".parse().ok()?,
        r#""127.0.0.1:1"«.parse().unwrap()»"# "127.0.0.1:1".parse().ok()?;
    std::process::ExitCode
        => "«std::process::»ExitCode::SUCCESS" Self::SUCCESS, "«std::process::»ExitCode::FAILURE" Self::FAILURE;
    ErrorKind => "«std::io::»ErrorKind::Other" Self::Other, "«std::io::»ErrorKind::NotFound" Self::NotFound;
    std::io::Error => "«std::io::»ErrorKind::Other«.into()»" ErrorKind::Other.into(),
        "«std::io::»ErrorKind::NotFound«.into()»" ErrorKind::NotFound.into();
    std::io::SeekFrom
        => "«std::io::»SeekFrom::Start(0)" Self::Start(0), "«std::io::»SeekFrom::Start(1)" Self::Start(1);
}

const COLLECTED: [&str; 3] = [
    "«std::iter::FromIterator::from_iter(»[]«)»",
    "«std::iter::FromIterator::from_iter(»[",
    "]«)»",
];
const BOXED_ITERATOR: [&str; 3] = [
    "«Box::new(std::iter::»empty()«)»",
    "«Box::new(std::iter::»once(",
    ")«)»",
];

#[inline]
fn collected<T: Values, C: FromIterator<T>>(builder: &mut Builder) -> Made<C> {
    Some(builder.element(COLLECTED, of::<T>()).into_iter().collect())
}

#[inline]
fn converted<T: Values, W: From<T>>(builder: &mut Builder) -> Made<W> {
    Some(W::from(builder.part("«From::from(»", of::<T>(), "«)»")?))
}

#[inline]
fn slice<'a, T: Values>(builder: &mut Builder, words: [&str; 3]) -> Made<&'a mut [T]> {
    let element = builder.element(words, of::<T>());
    Some(builder.keep(element).as_mut_slice())
}

#[inline]
fn array<T: Values, const N: usize>(builder: &mut Builder) -> Made<[T; N]> {
    builder.say("«std::array::from_fn(|_| »⟨[⟩");
    let mark = builder.mark();
    let elements: [Made<T>; N] = std::array::from_fn(|_| {
        builder.rewind(mark);
        T::value(builder)
    });
    if N == 0 {
        builder.say("«unreachable!()»");
    }
    builder.say("⟨; _]⟩«)»");
    elements
        .iter()
        .all(Option::is_some)
        .then(|| elements.map(Option::unwrap))
}

values! { b;
    [] () => Builder::done((), b, "()");
    // `Default` would give a null pointer, and the caller would follow it.
    [T: ?Sized] *const T => nothing(b);
    [T: ?Sized] *mut T => nothing(b);
    [T] atomic::AtomicPtr<T> => nothing(b);
    [T: ?Sized] std::marker::PhantomData<T> => Builder::done(Self, b, "«std::marker::»PhantomData");

    [T: Values] Option<T> => some(of()).make(b);
    [T: Values, E] Result<T, E> => ok(of()).make(b);
    [T: Values] (T,) => Some((b.part("(", of(), ",)")?,));
    [T: Values, const N: usize] [T; N] => array(b);
    [T: Values] &T => shared(of()).make(b);
    [T: Values] &mut T => exclusive(of()).make(b);
    [T: Values] Box<T> => pointer(of::<T>()).make(b);
    [T: Values] Rc<T> => pointer(of::<T>()).make(b);
    [T: Values] Arc<T> => pointer(of::<T>()).make(b);
    [T: Values] Pin<Box<T>> => Some(Box::pin(b.part("Box::pin(", of(), ")")?));
    [T: Values] std::cell::Cell<T> => converted::<T, _>(b);
    [T: Values] std::cell::RefCell<T> => converted::<T, _>(b);
    [T: Values] std::sync::Mutex<T> => converted::<T, _>(b);
    [T: Values] std::sync::RwLock<T> => converted::<T, _>(b);
    [T: Values] std::num::Wrapping<T> => Some(Self(b.part("«std::num::»Wrapping(", of(), ")")?));
    [T: Values] std::cmp::Reverse<T> => Some(Self(b.part("«std::cmp::»Reverse(", of(), ")")?));
    [T: Values] std::io::Cursor<T> => Some(Self::new(b.part("«std::io::»Cursor::new(", of(), ")")?));
    // Never `Pending`: with no waker registered, any test would hang.
    [T: Values] Poll<T> => polled(of::<T>()).make(b);
    [B, C: Values] std::ops::ControlFlow<B, C>
        => Some(Self::Continue(b.part("«std::ops::»ControlFlow::Continue(", of(), ")")?));
    [T: Values] std::ops::Range<T> => Some(b.part("", of(), "..")?..T::value(b)?);
    [T: Values] std::ops::RangeInclusive<T> => Some(b.part("", of(), "..=")?..=T::value(b)?);
    [T: Values] std::ops::Bound<T> => Some(
        b.element(["«std::ops::»Bound::Unbounded", "«std::ops::»Bound::Included(", ")"], of())
            .map_or(Self::Unbounded, Self::Included)
    );
    [B: ?Sized + ToOwned<Owned: Values>] Cow<'_, B>
        => Some(Cow::Owned(b.part("«std::borrow::Cow::Owned(»", of(), "«)»")?));

    [T: Values] Vec<T> => collection(of()).make(b);
    [T: Values] &[T] => slice(b, ["&[]", "&«*Box::leak(Box::new(»[", "]«))»"]).map(|slice| &*slice);
    [T: Values] &mut [T] => slice(b, ["&mut []", "&mut «*Box::leak(Box::new(»[", "]«))»"]);
    [T: Values] Box<[T]> => collected::<T, _>(b);
    [T: Values] Rc<[T]> => collected::<T, _>(b);
    [T: Values] Arc<[T]> => collected::<T, _>(b);
    [T: Values] VecDeque<T> => collected::<T, _>(b);
    [T: Values] LinkedList<T> => collected::<T, _>(b);
    [T: Values + Ord] BinaryHeap<T> => collected::<T, _>(b);
    [T: Values + Ord] BTreeSet<T> => collected::<T, _>(b);
    [K: Values + Ord, V: Values] BTreeMap<K, V> => collected::<(K, V), _>(b);
    [T: Values + Eq + Hash, S: BuildHasher + Default] HashSet<T, S> => collected::<T, _>(b);
    [K: Values + Eq + Hash, V: Values, S: BuildHasher + Default] HashMap<K, V, S> => collected::<(K, V), _>(b);
    [T: Values] std::vec::IntoIter<T> => Some(b.part("", of::<Vec<T>>(), ".into_iter()")?.into_iter());
    [T: Values] std::slice::Iter<'_, T> => Some(b.part("(", of::<&[T]>(), ").iter()")?.iter());
    [] std::str::Chars<'_> => Some(b.part("", of::<&str>(), ".chars()")?.chars());
    [] std::str::CharIndices<'_> => Some(b.part("", of::<&str>(), ".char_indices()")?.char_indices());
    [] std::str::Bytes<'_> => Some(b.part("", of::<&str>(), ".bytes()")?.bytes());
    [] std::str::Lines<'_> => Some(b.part("", of::<&str>(), ".lines()")?.lines());
    [I: Values + Iterator] std::iter::Peekable<I> => Some(b.part("(", of::<I>(), ").peekable()")?.peekable());

    [] File => Builder::done(null_device(b)?, b, NULL_DEVICE_CODE[usize::from(cfg!(windows))]);
    [] std::fs::Metadata => b.part("", of::<File>(), ".metadata()«.unwrap()»")?.metadata().ok();
    [] std::fs::FileType => Some(b.part("", of::<std::fs::Metadata>(), ".file_type()")?.file_type());
    [] std::fs::Permissions => Some(b.part("", of::<std::fs::Metadata>(), ".permissions()")?.permissions());
    [] TcpListener => Builder::done(listener(b)?, b, LISTENER_CODE);
    // Its other end closes with the listener.
    [] TcpStream => b.part("«(|l: std::net::TcpListener| std::net::»TcpStream::connect(«l.local_addr().unwrap()).unwrap())(»", of::<TcpListener>(), ")")
        .and_then(|peer| Self::connect(peer.local_addr().ok()?).ok());
    [] std::process::Stdio => Builder::done(Self::null(), b, "«std::process::»Stdio::null()");
    [] std::process::Command => Builder::done(Self::new(""), b, "«std::process::»Command::new(\"\")");
    [] std::io::Stdout => Builder::done(std::io::stdout(), b, "«std::»io::stdout()");
    [] std::io::Stderr => Builder::done(std::io::stderr(), b, "«std::»io::stderr()");
    [] std::task::Waker => Builder::done(Self::noop().clone(), b, "«std::task::»Waker::noop()«.clone()»");
    [] &std::panic::Location<'_> => Builder::done(std::panic::Location::caller(), b, "«std::panic::»Location::caller()");
    [] std::path::Display<'_> => Some(b.part("«(|path: &'static std::path::Path| path.display())(»", of::<&Path>(), "«)»")?.display());
    [] std::time::Instant => Builder::done(Self::now(), b, "«std::time::»Instant::now()");
    [] std::num::ParseIntError => Builder::done("".parse::<u8>().err()?, b, "\"\".parse::<u8>().unwrap_err()");
    [] std::num::FpCategory => Some(if b.choose("«std::num::»FpCategory::Zero", "«std::num::»FpCategory::Nan") { Self::Nan } else { Self::Zero });
    [] std::fmt::Arguments<'_> => Builder::done(format_args!(""), b, "format_args!(\"\")");
    [T: Values + Read] std::io::BufReader<T> => Some(Self::new(b.part("«std::io::»BufReader::new(", of(), ")")?));
    [T: Values + Write] std::io::BufWriter<T> => Some(Self::new(b.part("«std::io::»BufWriter::new(", of(), ")")?));
    [T] std::sync::mpsc::Sender<T> => Builder::done(std::sync::mpsc::channel().0, b, "«std::sync::mpsc::»channel().0");
    [T] std::sync::mpsc::Receiver<T> => Builder::done(std::sync::mpsc::channel().1, b, "«std::sync::mpsc::»channel().1");
    [] Box<dyn Read + '_> => Some(Box::new(reader(b)));
    [] Box<dyn Read + Send + '_> => Some(Box::new(reader(b)));
    [] Box<dyn BufRead + '_> => Some(Box::new(reader(b)));
    [] Box<dyn Write + '_> => Builder::done(Box::new(std::io::sink()), b, "«Box::new(std::»io::sink()«)»");
    [] Box<dyn Write + Send + '_> => Builder::done(Box::new(std::io::sink()), b, "«Box::new(std::»io::sink()«)»");
    [] Box<dyn Display + '_> => Some(Box::new(b.part("«Box::new(»", of::<&str>(), "«)»")?));
    ['a, T: Values + 'a] Pin<Box<dyn Future<Output = T> + 'a>> => Some(Box::pin(ready(b)?));
    ['a, T: Values + Send + 'a] Pin<Box<dyn Future<Output = T> + Send + 'a>> => Some(Box::pin(ready(b)?));
}

#[cfg(unix)]
values!(b; [] std::os::fd::OwnedFd => Some(b.part("", of::<File>(), "«.into()»")?.into()););
#[cfg(windows)]
values!(b; [] std::os::windows::io::OwnedHandle => Some(b.part("", of::<File>(), "«.into()»")?.into()););

const NULL_DEVICE_CODE: [&str; 2] = [
    r#"«std::fs::»File::«options().read(true).write(true).»open("/dev/null")«.unwrap()»"#,
    r#"«std::fs::»File::«options().read(true).write(true).»open("NUL")«.unwrap()»"#,
];

const LISTENER_CODE: &str = r#"«std::net::»TcpListener::bind("127.0.0.1:0")«.unwrap()»"#;

fn listener(builder: &mut Builder) -> Option<TcpListener> {
    builder.holds_handle = true;
    TcpListener::bind("127.0.0.1:0").ok()
}

fn null_device(builder: &mut Builder) -> Option<File> {
    builder.holds_handle = true;
    File::options()
        .read(true)
        .write(true)
        .open(if cfg!(windows) { "NUL" } else { "/dev/null" })
        .ok()
}

#[inline]
fn reader(builder: &mut Builder) -> &'static [u8] {
    if builder.choose(r#"«Box::new(&»b""«[..])»"#, r#"«Box::new(&»b"A"«[..])»"#) {
        b"A"
    } else {
        b""
    }
}

#[inline]
fn ready<T: Values>(builder: &mut Builder) -> Made<std::future::Ready<T>> {
    Some(std::future::ready(builder.part(
        "«Box::pin(std::future::»ready(",
        of(),
        ")«)»",
    )?))
}

/// Boxed iterators: of no item or one, and of none where the item has no value.
macro_rules! boxed_iterators {
    ($($kind:ident $(+ $marker:ident)*),*) => {$(
        values! { b;
            ['a, T: Values $(+ $marker)* + 'a] Box<dyn $kind<Item = T> $(+ $marker)* + 'a>
                => Some(Box::new(b.element(BOXED_ITERATOR, of::<T>()).into_iter()));
        }

        impl<'a, T: 'a> super::makers::WrapsDefault for Box<dyn $kind<Item = T> $(+ $marker)* + 'a> {
            #[inline]
            fn value(builder: &mut Builder) -> Made<Self> {
                Builder::done(Box::new(std::iter::empty()), builder, BOXED_ITERATOR[0])
            }
        }
    )*};
}
boxed_iterators!(
    Iterator,
    Iterator + Send,
    Iterator + Send + Sync,
    DoubleEndedIterator,
    DoubleEndedIterator + Send,
    ExactSizeIterator,
    ExactSizeIterator + Send,
    FusedIterator
);
