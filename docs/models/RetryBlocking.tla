---- MODULE RetryBlocking ----
(* A sequential client that awaits a token before each retry. Only its own later sends could earn
   one, so once the budget is empty it waits for ever: Termination is violated. *)
EXTENDS Naturals

CONSTANTS
    Orders,  \* how many orders the client has to place
    Cap,     \* the budget's cap and first balance, in parts of a token
    Deposit, \* parts earned by a success
    Cost     \* parts spent by a retry

(* --fair algorithm RetryBlocking
variables budget = Cap, order = 1, reply = "none";
begin
Send:
    while order <= Orders do
        \* The venue may answer either way.
        with answer \in {"accepted", "rejected"} do reply := answer; end with;
Handle:
        if reply = "accepted" then
            budget := IF budget + Deposit > Cap THEN Cap ELSE budget + Deposit;
            order := order + 1;
        else
            await budget >= Cost;
            budget := budget - Cost;
        end if;
    end while;
end algorithm; *)
\* BEGIN TRANSLATION - the hash of the PCal code: PCal-ebbe95d685f01c780b2d34d00000eeed
VARIABLES budget, order, reply, pc

vars == << budget, order, reply, pc >>

Init == (* Global variables *)
        /\ budget = Cap
        /\ order = 1
        /\ reply = "none"
        /\ pc = "Send"

Send == /\ pc = "Send"
        /\ IF order <= Orders
              THEN /\ \E answer \in {"accepted", "rejected"}:
                        reply' = answer
                   /\ pc' = "Handle"
              ELSE /\ pc' = "Done"
                   /\ reply' = reply
        /\ UNCHANGED << budget, order >>

Handle == /\ pc = "Handle"
          /\ IF reply = "accepted"
                THEN /\ budget' = (IF budget + Deposit > Cap THEN Cap ELSE budget + Deposit)
                     /\ order' = order + 1
                ELSE /\ budget >= Cost
                     /\ budget' = budget - Cost
                     /\ order' = order
          /\ pc' = "Send"
          /\ reply' = reply

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == pc = "Done" /\ UNCHANGED vars

Next == Send \/ Handle
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ WF_vars(Next)

Termination == <>(pc = "Done")

\* END TRANSLATION - the hash of the generated TLA code (remove to silence divergence warnings): TLA-4bec29af5e993663c546d77a49e07373

WithinBudget == budget \in 0..Cap
====
