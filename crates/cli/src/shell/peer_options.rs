//! The options of herdtools7's commands that ours do not have, so that one is refused by its name
//! and not taken for a misspelling.

/// The command that one of ours stands in for.
struct Peer {
    ours: &'static str,
    theirs: &'static str,
    /// In groups, each with what to say of it.
    missing: &'static [MissingOptions],
}

struct MissingOptions {
    /// Their names, with spaces between.
    names: &'static str,
    /// What a user can do instead, as the end of a sentence.
    advice: &'static str,
}

const PEERS: &[Peer] = &[
    Peer {
        ours: "memevents",
        theirs: "herd7",
        missing: &[
            MissingOptions {
                names: "libdir set-libdir",
                advice: "; -I adds a folder of models",
            },
            MissingOptions {
                names: "arrowsize boxscale brackets classes cycles dotcom dotheader dotmode dsiy \
                    dumpes edgeattr edgefontsizedelta edgemerge evince extrachars finalrfpos \
                    fixedsize fontname fontsize graph gv initpos initrfpos labelbox labelinit \
                    margin mono movelabel noid oneinit overlap pad penwidth preview ptscale relabel \
                    scale sep shift shortlegend showevents showfinalrf showflag showinitrf \
                    showinitwrites showkind showlegend showobserved showone showpo showraw \
                    showthread siwidth splines squished suffix symetric texmacros threadposy tikz \
                    unshow view web withbox xscale yscale",
                advice: "; -show with -o writes pictures as SVG, or as DOT with -dot",
            },
            MissingOptions {
                names: "archcheck badexecs badflag candidates checkfilter debug dumpallfaults \
                    endian exit hexa initwrites machsize maxphantom outcomereads q rename restrict \
                    statelessrc11 strictskip switch throughflag v",
                advice: "",
            },
        ],
    },
    Peer {
        ours: "litmus",
        theirs: "litmus7",
        missing: &[
            MissingOptions {
                names: "cross adbdir",
                advice: "; -o exports tests, and -launch-command runs them on another machine",
            },
            MissingOptions {
                names: "cautious conds doublealloc excl gas hexa hints i index kind kinds libdir \
                    names no noalign noccs nonames nstates oknames outnames rename set-libdir \
                    switch timelimit usearch v vb vp xy",
                advice: "",
            },
        ],
    },
];

/// What to say of an `option` that our `command` does not have, if its peer has it.
pub(super) fn refusal(command: &str, option: &str) -> Option<String> {
    let peer = PEERS.iter().find(|peer| peer.ours == command)?;
    let name = option.trim_start_matches('-');
    let has_it = |group: &&MissingOptions| group.names.split(' ').any(|own| own == name);
    let advice = peer.missing.iter().find(has_it)?.advice;
    let theirs = peer.theirs;
    Some(format!(
        "not supported: {theirs}'s option `-{name}`{advice}\n"
    ))
}
