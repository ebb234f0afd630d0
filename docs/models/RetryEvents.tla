---- MODULE RetryEvents ----
(* An event-driven client, with many orders open at once. Each order moves on by itself, so an empty
   budget blocks neither that order nor any other. *)
EXTENDS Naturals

CONSTANTS
    Orders,  \* how many orders the client has to place
    Cap,     \* the budget's cap and first balance, in parts of a token
    Deposit, \* parts earned by a success
    Cost     \* parts spent by a retry

VARIABLES state, budget
vars == <<state, budget>>

Init == state = [o \in 1..Orders |-> "new"] /\ budget = Cap

Move(o, from, to) == state[o] = from /\ state' = [state EXCEPT ![o] = to]

Send(o) == Move(o, "new", "sent") /\ UNCHANGED budget

Respond(o) ==
    \/ /\ Move(o, "sent", "accepted")
       /\ budget' = IF budget + Deposit > Cap THEN Cap ELSE budget + Deposit
    \/ Move(o, "sent", "rejected") /\ UNCHANGED budget

Retry(o) == budget >= Cost /\ Move(o, "rejected", "sent") /\ budget' = budget - Cost

Drop(o) == budget < Cost /\ Move(o, "rejected", "dropped") /\ UNCHANGED budget

Step == \E o \in 1..Orders : Send(o) \/ Respond(o) \/ Retry(o) \/ Drop(o)

Settled == \A o \in 1..Orders : state[o] \in {"accepted", "dropped"}

Next == Step \/ (Settled /\ UNCHANGED vars)

Spec == Init /\ [][Next]_vars /\ WF_vars(Step)

WithinBudget == budget \in 0..Cap

Termination == <>Settled
====
