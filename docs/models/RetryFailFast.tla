---- MODULE RetryFailFast ----
(* The same client, but it drops a retry that the budget cannot pay for, as RetryBudget has its
   callers do. It terminates. *)
EXTENDS Naturals

CONSTANTS
    Orders,  \* how many orders the client has to place
    Cap,     \* the budget's cap and first balance, in parts of a token
    Deposit, \* parts earned by a success
    Cost     \* parts spent by a retry

(* --fair algorithm RetryFailFast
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
        elsif budget >= Cost then
            budget := budget - Cost;
        else
            order := order + 1;
        end if;
    end while;
end algorithm; *)
\* BEGIN TRANSLATION - the hash of the PCal code: PCal-b3cd300f47d81837c08aeb7da993fc59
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
                ELSE /\ IF budget >= Cost
                           THEN /\ budget' = budget - Cost
                                /\ order' = order
                           ELSE /\ order' = order + 1
                                /\ UNCHANGED budget
          /\ pc' = "Send"
          /\ reply' = reply

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == pc = "Done" /\ UNCHANGED vars

Next == Send \/ Handle
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ WF_vars(Next)

Termination == <>(pc = "Done")

\* END TRANSLATION - the hash of the generated TLA code (remove to silence divergence warnings): TLA-405fa0e18328b9a1e04518100032b587

WithinBudget == budget \in 0..Cap
====
