//! The native methods of `fixthrottle.Native`. Each makes one call of the C ABI, and throws if that fails.
//!
//! Java passes a handle as a `long`, which arrives here as a reference. `fixthrottle.Handle` makes sure that it
//! is alive, and that no other thread is using one that is borrowed mutably.
#![allow(unsafe_code)]

const _: () = assert!(size_of::<usize>() == size_of::<jni::sys::jlong>(), "a handle is passed as a long");

/// Defines static native methods. A body's `$env` is the JNI environment, and its `Err` becomes an exception.
macro_rules! natives {
    ($env:ident; $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {$(
        #[jni::jni_mangle("fixthrottle.Native")]
        pub fn $name<'a>(mut $env: jni::EnvUnowned<'a>, _: jni::objects::JClass<'a>, $($parameter: $type),*) -> $result {
            #[inline(always)]
            #[allow(unused_variables, clippy::too_many_arguments)]
            fn body<'a>($env: &mut jni::EnvUnowned<'a>, $($parameter: $type),*) -> crate::edge::Outcome<$result> $body
            body(&mut $env, $($parameter),*).unwrap_or_else(|failure| {
                failure.throw($env);
                Default::default()
            })
        }
    )*};
}

mod edge;
mod opening;
mod others;
mod sending;
