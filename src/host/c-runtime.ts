/** The file names of the libraries that come with the compiler. */
export const RUNTIME_MODULE = /^(lib(c|m|mvec|pthread|stdc\+\+|gcc_s|c\+\+|c\+\+abi)[.-]|ld-|\[vdso\])/;

/** Names that are reserved for them, and their usual ways out, which a static program holds itself. */
export const RUNTIME_FUNCTION = /^(_IO_|__[a-z]|std::|(p?write|p?read|exit)$)/;
