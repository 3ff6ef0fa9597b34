"""An error reports the file that raised it, which only a client can see."""

from harness import ClusterTest, SqlError


class Place(ClusterTest):
    def file_of(self, call):
        with self.assertRaises(SqlError) as caught:
            self.db.sql(call)
        return caught.exception.source_file

    def test_it_is_the_callers_even_when_run_raises_it_again(self):
        self.db.sql("""CREATE TABLE feed (id int, at int);
                       SELECT cdc_scd.create_flow('dim', 'feed', 'id', 1, 'feed', 'at', on_bad_row => 'stop');
                       INSERT INTO feed VALUES (1, NULL)""")
        self.assertEqual(self.file_of("SELECT cdc_scd.apply('feed')"), "flow.cpp")
        self.assertEqual(self.file_of("SELECT cdc_scd.apply('dim')"), "rejects.cpp")
        self.assertEqual(self.file_of("CALL cdc_scd.run('dim')"), "rejects.cpp")
