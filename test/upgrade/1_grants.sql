-- Also under the earlier release, but not in its dump: there, a grant names a function by its old signature.
SELECT format('REVOKE ALL ON ROUTINE %1$s FROM PUBLIC; GRANT EXECUTE ON ROUTINE %1$s TO operator WITH GRANT OPTION',
              oid::regprocedure)
FROM pg_proc WHERE pronamespace = 'cdc_scd'::regnamespace AND proname IN ('untrack', 'create_flow', 'alter_flow', 'run') \gexec
SET ROLE operator;
GRANT EXECUTE ON FUNCTION cdc_scd.untrack TO deputy;
