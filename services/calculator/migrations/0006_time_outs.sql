-- How often in a row the next step has timed out.
ALTER TABLE calculator.recomputations ADD time_outs integer NOT NULL DEFAULT 0;
