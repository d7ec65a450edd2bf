//! The sets and relations that the engine supplies to every model, and their names.

/// Defines [`Primitive`] and its names from one table.
macro_rules! primitives {
    (sets { $($(#[$set_doc:meta])* $set:ident = $set_name:literal,)* }
     relations { $($(#[$doc:meta])* $relation:ident = $name:literal,)* }) => {
        /// A set or a relation that the engine supplies.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive {
            $($(#[$set_doc])* $set,)*
            $($(#[$doc])* $relation,)*
        }

        impl Primitive {
            /// The primitive that models know by this name.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($set_name => Some(Self::$set),)*
                    $($name => Some(Self::$relation),)*
                    _ => None,
                }
            }

            /// The name that models know it by.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$set => $set_name,)*
                    $(Self::$relation => $name,)*
                }
            }

            /// Whether it is a set of events.
            pub fn is_set(self) -> bool {
                matches!(self, $(Self::$set)|*)
            }
        }
    };
}

primitives! {
    sets {
        /// Reads.
        Reads = "R",
        /// Writes, the initial ones included.
        Writes = "W",
        /// Fences.
        Fences = "F",
        /// The initial write of each location.
        InitialWrites = "IW",
        /// Those of them that stand for memory which C leaves without a value.
        UnsetWrites = "UNSET",
        /// The write that each observed location is left with.
        FinalWrites = "FW",
        /// Reads of registers. These events exist only for a model that uses them.
        RegisterReads = "Rreg",
        /// Writes of registers, likewise.
        RegisterWrites = "Wreg",
        /// Conditional branches, likewise.
        Branches = "BCC",
        /// Decisions inside an instruction, likewise.
        Decisions = "Pred",
    }
    relations {
        /// Each event with itself.
        Identity = "id",
        /// Program order.
        ProgramOrder = "po",
        /// Events on the same location, or the same register.
        SameLocation = "loc",
        /// The start or the end of the life of an object of C, with each event on that object.
        SameObject = "in-object",
        /// Events of the same thread.
        Internal = "int",
        /// Events of different threads, where the initial writes count as one more.
        External = "ext",
        /// From a write to the reads that take its value.
        ReadsFrom = "rf",
        /// Address dependencies.
        Address = "addr",
        /// Data dependencies.
        Data = "data",
        /// Control dependencies.
        Control = "ctrl",
        /// Dependencies into an address that pass through a selection or a comparison.
        PickAddress = "addr-pick",
        /// The same, into a stored value.
        PickData = "data-pick",
        /// The same, into a branch.
        PickControl = "ctrl-pick",
        /// From a read to the writes whose values are really computed from it, as `r xor r` is not.
        ValueData = "data-value",
        /// From the read to the write of one atomic instruction.
        Atomic = "amo",
        /// From a reserving load to the conditional store that succeeded on it.
        Reserved = "lxsx",
        /// The parts of one access, when accesses of mixed sizes split it.
        SameAccess = "sm",
        /// The events of one run of an instruction.
        SameInstance = "same-instance",
        /// Events that read or write different values.
        DifferentValues = "values-differ",
        /// Flow inside an instruction, into an address.
        IntrinsicAddress = "iico_addr",
        /// Flow inside an instruction, into a value or a decision.
        IntrinsicValue = "iico_value",
        /// Flow of control inside an instruction.
        IntrinsicControl = "iico_ctrl",
    }
}

impl Primitive {
    /// Whether it follows values through a thread's registers.
    pub fn is_dependency(self) -> bool {
        use Primitive::*;
        matches!(
            self,
            Address | Data | Control | PickAddress | PickData | PickControl | ValueData
        )
    }

    /// Whether it is about the events inside instructions, which exist only for a model that uses
    /// them.
    pub fn is_internal(self) -> bool {
        use Primitive::*;
        matches!(
            self,
            RegisterReads
                | RegisterWrites
                | Branches
                | Decisions
                | IntrinsicAddress
                | IntrinsicValue
                | IntrinsicControl
        )
    }
}
