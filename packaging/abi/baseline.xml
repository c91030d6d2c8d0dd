<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='six_buffer_data' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_buffer_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_buffer_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_channel_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_channel_pause' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_channel_resume' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_channel_send' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_claim_park' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_claim_take' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_fork' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_monitor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_reload' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_scale' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_set_command' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_stop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_worker_id' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_cluster_workers' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_add_argument' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_set_cwd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_set_env' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_set_flags' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_command_set_stdio' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_connect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_connect_unix' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_constant_time_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_decrypt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_encrypt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_hash' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_hkdf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_hmac' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_pbkdf2' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_random_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_crypto_scrypt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_dns_lookup' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_dns_resolve' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emit_interned' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_intern' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_listeners' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_max_listeners' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_names' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_remove' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_remove_all' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_emitter_set_max_listeners' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_error_message' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_error_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_error_operation' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_error_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_error_subject' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_stat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_sync' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_truncate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_file_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_copy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_mkdir' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_read_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_read_file_sync' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_read_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_readdir' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_remove' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_rename' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_stat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_watch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_write_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_write_file_sync' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_fs_write_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_hash_digest' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_hash_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_hash_update' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_hmac_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_abort' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_address' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_attach' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_begin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_decode_path' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_drain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_inform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_log_to' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_mount' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_read_all' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_reason' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_respond' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_send_file' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_server_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_set_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_take_over' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_tls_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_try_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_watch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_http_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_immediate_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_interval_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_job_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_fd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_hold' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_is_alive' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_phase' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_post' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_run_nowait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_run_once' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_serving' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_set_poll_hooks' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_set_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_stop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_take_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_timeout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_loop_unhold' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_is_stopping' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_ready' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_send' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_member_withdraw' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_monitor_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_monitor_lag' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_monitor_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_monitor_reset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_next_tick' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_now' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_has_ref' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_is_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_retain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_set_ref' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_object_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_off' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_on' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_parent_channel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pipe_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pool_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pool_metric' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pool_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pool_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_pool_submit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_prepare_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_process_channel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_process_kill' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_process_pid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_process_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_resolver_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_resolver_set_servers' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_resolver_set_timeout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_address' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_adopt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_connections' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_listen' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_listen_fd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_listen_unix' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_stop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_server_use_tls' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_signal_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_spawn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_split_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_status_from_errno' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_status_message' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_status_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_status_to_errno' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_address' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_fd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_flush' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_pair' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_pause' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_queued' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_resume' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_want_drain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_stream_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_systemd_notify' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_has_ref' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_refresh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_set_ref' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_timer_start_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_add_certificate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_reload' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_set_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_tls_wrap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_address' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_connect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_pause' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_queued' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_resume' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_send' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_set_membership' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_udp_set_multicast_interface' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_watchdog_log_to' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_watchdog_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_watchdog_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_watcher_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_watcher_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_accept' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_pause' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_ping' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_resume' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_websocket_send' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_work_is_cancelled' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_worker_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_worker_process' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_worker_send' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_worker_withdraw' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_zlib_compress' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_zlib_compress_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_zlib_decompress' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_zlib_decompress_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='six_zlib_flush' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='&lt;stdin&gt;' language='LANG_C99'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='six_header' size-in-bits='256' is-struct='yes' visibility='default' id='8965b451'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='bddda03d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='bddda03d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='six_slice' size-in-bits='128' is-struct='yes' visibility='default' id='f36fc6ae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='six_value' size-in-bits='256' is-struct='yes' visibility='default' id='0a7ffded'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='tag' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='owner' type-id='8a9f3a14' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='six_buffer' type-id='00cc822e' id='4ade190f'/>
    <typedef-decl name='six_callback' type-id='c2cab5f0' id='d1d204aa'/>
    <typedef-decl name='six_channel' type-id='9c584c67' id='b93a41b0'/>
    <typedef-decl name='six_cluster' type-id='b9384bce' id='0fb0b959'/>
    <typedef-decl name='six_command' type-id='932b12dd' id='29db4bd6'/>
    <typedef-decl name='six_emitter' type-id='e38d4152' id='8b809a01'/>
    <typedef-decl name='six_error' type-id='ba9ebe82' id='006207fd'/>
    <typedef-decl name='six_exchange' type-id='9c313c2d' id='d1f55f54'/>
    <typedef-decl name='six_file' type-id='dd5af0c2' id='55c2723f'/>
    <typedef-decl name='six_hash' type-id='4fc423b4' id='a06e6d45'/>
    <typedef-decl name='six_header' type-id='8965b451' id='f0c1d08c'/>
    <typedef-decl name='six_job' type-id='9c313c2d' id='37170b30'/>
    <typedef-decl name='six_listener' type-id='9c313c2d' id='d8f20cdd'/>
    <typedef-decl name='six_loop' type-id='fdc7738a' id='1b3c3557'/>
    <typedef-decl name='six_member' type-id='7e576546' id='e9a5d797'/>
    <typedef-decl name='six_monitor' type-id='8c14d84a' id='01d14c8d'/>
    <typedef-decl name='six_pipe' type-id='ec7a52e8' id='92aa6d45'/>
    <typedef-decl name='six_pool' type-id='ee6bd8aa' id='93153b6f'/>
    <typedef-decl name='six_process' type-id='a156bca9' id='d1fa7426'/>
    <typedef-decl name='six_release' type-id='4a84e7de' id='60e3457a'/>
    <typedef-decl name='six_resolver' type-id='6d230336' id='40d71a1f'/>
    <typedef-decl name='six_server' type-id='de7e27d7' id='1015521e'/>
    <typedef-decl name='six_signal' type-id='460c0790' id='1acfca05'/>
    <typedef-decl name='six_slice' type-id='f36fc6ae' id='bddda03d'/>
    <typedef-decl name='six_status' type-id='3ff5601b' id='78e2f33b'/>
    <typedef-decl name='six_stream' type-id='73bc62ec' id='1b24d381'/>
    <typedef-decl name='six_timer' type-id='9c313c2d' id='8b7001e6'/>
    <typedef-decl name='six_tls' type-id='71cd8215' id='9ac17c76'/>
    <typedef-decl name='six_udp' type-id='dda0f47f' id='2ac6f450'/>
    <typedef-decl name='six_value' type-id='0a7ffded' id='97f6b386'/>
    <typedef-decl name='six_watch' type-id='0e19b5e7' id='cb6a1114'/>
    <typedef-decl name='six_watchdog' type-id='da6c11df' id='23ba787e'/>
    <typedef-decl name='six_watcher' type-id='ee0faebc' id='91b28043'/>
    <typedef-decl name='six_websocket' type-id='f1febb4b' id='90bfe614'/>
    <typedef-decl name='six_work' type-id='bf5ae09c' id='4c7a3d14'/>
    <typedef-decl name='six_work_context' type-id='9921c365' id='dd0c1418'/>
    <typedef-decl name='six_worker' type-id='21f86aba' id='8e4c8c43'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uintptr_t' type-id='f0981eec' id='e475ab95'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='4ade190f' const='yes' id='971bdb7f'/>
    <pointer-type-def type-id='971bdb7f' size-in-bits='64' id='35da46cf'/>
    <qualified-type-def type-id='29db4bd6' const='yes' id='5690f866'/>
    <pointer-type-def type-id='5690f866' size-in-bits='64' id='9236dfa4'/>
    <qualified-type-def type-id='006207fd' const='yes' id='fb221bed'/>
    <pointer-type-def type-id='fb221bed' size-in-bits='64' id='1db1ba45'/>
    <qualified-type-def type-id='f0c1d08c' const='yes' id='c3819f5c'/>
    <pointer-type-def type-id='c3819f5c' size-in-bits='64' id='3b0e06c2'/>
    <qualified-type-def type-id='97f6b386' const='yes' id='d6160516'/>
    <pointer-type-def type-id='d6160516' size-in-bits='64' id='40aa3d74'/>
    <qualified-type-def type-id='dd0c1418' const='yes' id='6d306608'/>
    <pointer-type-def type-id='6d306608' size-in-bits='64' id='0530c786'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='4ade190f' size-in-bits='64' id='8a9f3a14'/>
    <pointer-type-def type-id='8a9f3a14' size-in-bits='64' id='76a8af9a'/>
    <pointer-type-def type-id='b93a41b0' size-in-bits='64' id='a490ff2f'/>
    <pointer-type-def type-id='a490ff2f' size-in-bits='64' id='154174df'/>
    <pointer-type-def type-id='0fb0b959' size-in-bits='64' id='05ad9ab4'/>
    <pointer-type-def type-id='05ad9ab4' size-in-bits='64' id='8e4a66ba'/>
    <pointer-type-def type-id='29db4bd6' size-in-bits='64' id='28dc184d'/>
    <pointer-type-def type-id='28dc184d' size-in-bits='64' id='b97a6a25'/>
    <pointer-type-def type-id='8b809a01' size-in-bits='64' id='0ee78b40'/>
    <pointer-type-def type-id='0ee78b40' size-in-bits='64' id='e08077de'/>
    <pointer-type-def type-id='006207fd' size-in-bits='64' id='31a73a80'/>
    <pointer-type-def type-id='31a73a80' size-in-bits='64' id='d441599e'/>
    <pointer-type-def type-id='55c2723f' size-in-bits='64' id='c4c14fe0'/>
    <pointer-type-def type-id='a06e6d45' size-in-bits='64' id='fd2a72c2'/>
    <pointer-type-def type-id='fd2a72c2' size-in-bits='64' id='71d2e338'/>
    <pointer-type-def type-id='37170b30' size-in-bits='64' id='0d43ad9f'/>
    <pointer-type-def type-id='d8f20cdd' size-in-bits='64' id='74c3af62'/>
    <pointer-type-def type-id='1b3c3557' size-in-bits='64' id='de81cf98'/>
    <pointer-type-def type-id='de81cf98' size-in-bits='64' id='f859f536'/>
    <pointer-type-def type-id='e9a5d797' size-in-bits='64' id='2322686c'/>
    <pointer-type-def type-id='2322686c' size-in-bits='64' id='952a2632'/>
    <pointer-type-def type-id='01d14c8d' size-in-bits='64' id='155cc648'/>
    <pointer-type-def type-id='155cc648' size-in-bits='64' id='030c4c46'/>
    <pointer-type-def type-id='92aa6d45' size-in-bits='64' id='9f2fa5de'/>
    <pointer-type-def type-id='9f2fa5de' size-in-bits='64' id='8c023f1c'/>
    <pointer-type-def type-id='93153b6f' size-in-bits='64' id='d3f50e58'/>
    <pointer-type-def type-id='d3f50e58' size-in-bits='64' id='1cc5bd76'/>
    <pointer-type-def type-id='d1fa7426' size-in-bits='64' id='39ee5c01'/>
    <pointer-type-def type-id='39ee5c01' size-in-bits='64' id='5d3b17b1'/>
    <pointer-type-def type-id='40d71a1f' size-in-bits='64' id='8779405c'/>
    <pointer-type-def type-id='8779405c' size-in-bits='64' id='b9e079c2'/>
    <pointer-type-def type-id='1015521e' size-in-bits='64' id='950ad52f'/>
    <pointer-type-def type-id='950ad52f' size-in-bits='64' id='a50d56df'/>
    <pointer-type-def type-id='1acfca05' size-in-bits='64' id='f6b1e666'/>
    <pointer-type-def type-id='f6b1e666' size-in-bits='64' id='a60d89a4'/>
    <pointer-type-def type-id='bddda03d' size-in-bits='64' id='d7da7f84'/>
    <pointer-type-def type-id='1b24d381' size-in-bits='64' id='c189928a'/>
    <pointer-type-def type-id='c189928a' size-in-bits='64' id='4b91d1e0'/>
    <pointer-type-def type-id='8b7001e6' size-in-bits='64' id='23372775'/>
    <pointer-type-def type-id='9ac17c76' size-in-bits='64' id='d7844ed5'/>
    <pointer-type-def type-id='d7844ed5' size-in-bits='64' id='44485b6d'/>
    <pointer-type-def type-id='2ac6f450' size-in-bits='64' id='bdf45fe7'/>
    <pointer-type-def type-id='bdf45fe7' size-in-bits='64' id='d4b2cfb7'/>
    <pointer-type-def type-id='cb6a1114' size-in-bits='64' id='0a04b0ff'/>
    <pointer-type-def type-id='0a04b0ff' size-in-bits='64' id='9a625f4f'/>
    <pointer-type-def type-id='23ba787e' size-in-bits='64' id='f9dcc0f7'/>
    <pointer-type-def type-id='f9dcc0f7' size-in-bits='64' id='33839be7'/>
    <pointer-type-def type-id='91b28043' size-in-bits='64' id='d3da5a6a'/>
    <pointer-type-def type-id='d3da5a6a' size-in-bits='64' id='c0bc12c0'/>
    <pointer-type-def type-id='90bfe614' size-in-bits='64' id='32d6272b'/>
    <pointer-type-def type-id='32d6272b' size-in-bits='64' id='081f6693'/>
    <pointer-type-def type-id='8e4c8c43' size-in-bits='64' id='198ce7f8'/>
    <pointer-type-def type-id='198ce7f8' size-in-bits='64' id='0ad0ef96'/>
    <pointer-type-def type-id='961dfc0e' size-in-bits='64' id='c2cab5f0'/>
    <pointer-type-def type-id='058a0eca' size-in-bits='64' id='bf5ae09c'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='e69c1394' size-in-bits='64' id='4a84e7de'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='six_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='00cc822e'/>
    <class-decl name='six_channel' is-struct='yes' visibility='default' is-declaration-only='yes' id='9c584c67'/>
    <class-decl name='six_cluster' is-struct='yes' visibility='default' is-declaration-only='yes' id='b9384bce'/>
    <class-decl name='six_command' is-struct='yes' visibility='default' is-declaration-only='yes' id='932b12dd'/>
    <class-decl name='six_emitter' is-struct='yes' visibility='default' is-declaration-only='yes' id='e38d4152'/>
    <class-decl name='six_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='ba9ebe82'/>
    <class-decl name='six_file' is-struct='yes' visibility='default' is-declaration-only='yes' id='dd5af0c2'/>
    <class-decl name='six_hash' is-struct='yes' visibility='default' is-declaration-only='yes' id='4fc423b4'/>
    <class-decl name='six_loop' is-struct='yes' visibility='default' is-declaration-only='yes' id='fdc7738a'/>
    <class-decl name='six_member' is-struct='yes' visibility='default' is-declaration-only='yes' id='7e576546'/>
    <class-decl name='six_monitor' is-struct='yes' visibility='default' is-declaration-only='yes' id='8c14d84a'/>
    <class-decl name='six_pipe' is-struct='yes' visibility='default' is-declaration-only='yes' id='ec7a52e8'/>
    <class-decl name='six_pool' is-struct='yes' visibility='default' is-declaration-only='yes' id='ee6bd8aa'/>
    <class-decl name='six_process' is-struct='yes' visibility='default' is-declaration-only='yes' id='a156bca9'/>
    <class-decl name='six_resolver' is-struct='yes' visibility='default' is-declaration-only='yes' id='6d230336'/>
    <class-decl name='six_server' is-struct='yes' visibility='default' is-declaration-only='yes' id='de7e27d7'/>
    <class-decl name='six_signal' is-struct='yes' visibility='default' is-declaration-only='yes' id='460c0790'/>
    <class-decl name='six_stream' is-struct='yes' visibility='default' is-declaration-only='yes' id='73bc62ec'/>
    <class-decl name='six_tls' is-struct='yes' visibility='default' is-declaration-only='yes' id='71cd8215'/>
    <class-decl name='six_udp' is-struct='yes' visibility='default' is-declaration-only='yes' id='dda0f47f'/>
    <class-decl name='six_watch' is-struct='yes' visibility='default' is-declaration-only='yes' id='0e19b5e7'/>
    <class-decl name='six_watchdog' is-struct='yes' visibility='default' is-declaration-only='yes' id='da6c11df'/>
    <class-decl name='six_watcher' is-struct='yes' visibility='default' is-declaration-only='yes' id='ee0faebc'/>
    <class-decl name='six_websocket' is-struct='yes' visibility='default' is-declaration-only='yes' id='f1febb4b'/>
    <class-decl name='six_work_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='9921c365'/>
    <class-decl name='six_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='21f86aba'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='six_version' mangled-name='six_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_version'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_now' mangled-name='six_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_now'>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='six_status_name' mangled-name='six_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_status_name'>
      <parameter type-id='78e2f33b'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_status_message' mangled-name='six_status_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_status_message'>
      <parameter type-id='78e2f33b'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_status_from_errno' mangled-name='six_status_from_errno' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_status_from_errno'>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_status_to_errno' mangled-name='six_status_to_errno' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_status_to_errno'>
      <parameter type-id='78e2f33b'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_error_new' mangled-name='six_error_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_error_new'>
      <parameter type-id='78e2f33b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='31a73a80'/>
    </function-decl>
    <function-decl name='six_error_status' mangled-name='six_error_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_error_status'>
      <parameter type-id='1db1ba45'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_error_message' mangled-name='six_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_error_message'>
      <parameter type-id='1db1ba45'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_error_operation' mangled-name='six_error_operation' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_error_operation'>
      <parameter type-id='1db1ba45'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_error_subject' mangled-name='six_error_subject' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_error_subject'>
      <parameter type-id='1db1ba45'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_buffer_new' mangled-name='six_buffer_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_buffer_new'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='76a8af9a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_buffer_data' mangled-name='six_buffer_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_buffer_data'>
      <parameter type-id='8a9f3a14'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='six_buffer_size' mangled-name='six_buffer_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_buffer_size'>
      <parameter type-id='35da46cf'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='six_loop_new' mangled-name='six_loop_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_new'>
      <parameter type-id='f859f536'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_run' mangled-name='six_loop_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_run'>
      <parameter type-id='de81cf98'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_run_once' mangled-name='six_loop_run_once' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_run_once'>
      <parameter type-id='de81cf98'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_loop_run_nowait' mangled-name='six_loop_run_nowait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_run_nowait'>
      <parameter type-id='de81cf98'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_loop_stop' mangled-name='six_loop_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_stop'>
      <parameter type-id='de81cf98'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_take_error' mangled-name='six_loop_take_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_take_error'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_is_alive' mangled-name='six_loop_is_alive' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_is_alive'>
      <parameter type-id='de81cf98'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_loop_phase' mangled-name='six_loop_phase' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_phase'>
      <parameter type-id='de81cf98'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_next_tick' mangled-name='six_next_tick' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_next_tick'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_post' mangled-name='six_loop_post' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_post'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_hold' mangled-name='six_loop_hold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_hold'>
      <parameter type-id='de81cf98'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_unhold' mangled-name='six_loop_unhold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_unhold'>
      <parameter type-id='de81cf98'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_fd' mangled-name='six_loop_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_fd'>
      <parameter type-id='de81cf98'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_loop_timeout' mangled-name='six_loop_timeout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_timeout'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_set_poll_hooks' mangled-name='six_loop_set_poll_hooks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_set_poll_hooks'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_pair' mangled-name='six_stream_pair' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_pair'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='4b91d1e0'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_write' mangled-name='six_stream_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_write'>
      <parameter type-id='c189928a'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_flush' mangled-name='six_stream_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_flush'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_want_drain' mangled-name='six_stream_want_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_want_drain'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_end' mangled-name='six_stream_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_end'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_pause' mangled-name='six_stream_pause' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_pause'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_resume' mangled-name='six_stream_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_resume'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_queued' mangled-name='six_stream_queued' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_queued'>
      <parameter type-id='c189928a'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_stream_fd' mangled-name='six_stream_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_fd'>
      <parameter type-id='c189928a'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_stream_address' mangled-name='six_stream_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_address'>
      <parameter type-id='c189928a'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_new' mangled-name='six_command_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b97a6a25'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_add_argument' mangled-name='six_command_add_argument' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_add_argument'>
      <parameter type-id='28dc184d'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_set_env' mangled-name='six_command_set_env' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_set_env'>
      <parameter type-id='28dc184d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_set_cwd' mangled-name='six_command_set_cwd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_set_cwd'>
      <parameter type-id='28dc184d'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_set_stdio' mangled-name='six_command_set_stdio' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_set_stdio'>
      <parameter type-id='28dc184d'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_command_set_flags' mangled-name='six_command_set_flags' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_command_set_flags'>
      <parameter type-id='28dc184d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_spawn' mangled-name='six_spawn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_spawn'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9236dfa4'/>
      <parameter type-id='5d3b17b1'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_process_pid' mangled-name='six_process_pid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_process_pid'>
      <parameter type-id='39ee5c01'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_process_kill' mangled-name='six_process_kill' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_process_kill'>
      <parameter type-id='39ee5c01'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_process_stream' mangled-name='six_process_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_process_stream'>
      <parameter type-id='39ee5c01'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_process_channel' mangled-name='six_process_channel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_process_channel'>
      <parameter type-id='39ee5c01'/>
      <parameter type-id='154174df'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_parent_channel' mangled-name='six_parent_channel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_parent_channel'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='154174df'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_channel_send' mangled-name='six_channel_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_channel_send'>
      <parameter type-id='a490ff2f'/>
      <parameter type-id='40aa3d74'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_channel_pause' mangled-name='six_channel_pause' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_channel_pause'>
      <parameter type-id='a490ff2f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_channel_resume' mangled-name='six_channel_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_channel_resume'>
      <parameter type-id='a490ff2f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_channel_end' mangled-name='six_channel_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_channel_end'>
      <parameter type-id='a490ff2f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_worker_id' mangled-name='six_cluster_worker_id' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_worker_id'>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_cluster_new' mangled-name='six_cluster_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9236dfa4'/>
      <parameter type-id='8e4a66ba'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_set' mangled-name='six_cluster_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_set'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_set_command' mangled-name='six_cluster_set_command' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_set_command'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='9236dfa4'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_scale' mangled-name='six_cluster_scale' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_scale'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_size' mangled-name='six_cluster_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_size'>
      <parameter type-id='05ad9ab4'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_cluster_fork' mangled-name='six_cluster_fork' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_fork'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='9236dfa4'/>
      <parameter type-id='0ad0ef96'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_workers' mangled-name='six_cluster_workers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_workers'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_reload' mangled-name='six_cluster_reload' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_reload'>
      <parameter type-id='05ad9ab4'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_stop' mangled-name='six_cluster_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_stop'>
      <parameter type-id='05ad9ab4'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_broadcast' mangled-name='six_cluster_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_broadcast'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='40aa3d74'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_cluster_monitor' mangled-name='six_cluster_monitor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_cluster_monitor'>
      <parameter type-id='05ad9ab4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_worker_get' mangled-name='six_worker_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_worker_get'>
      <parameter type-id='198ce7f8'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_worker_process' mangled-name='six_worker_process' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_worker_process'>
      <parameter type-id='198ce7f8'/>
      <parameter type-id='5d3b17b1'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_worker_send' mangled-name='six_worker_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_worker_send'>
      <parameter type-id='198ce7f8'/>
      <parameter type-id='40aa3d74'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_worker_withdraw' mangled-name='six_worker_withdraw' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_worker_withdraw'>
      <parameter type-id='198ce7f8'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_member_get' mangled-name='six_member_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_get'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='952a2632'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_member_send' mangled-name='six_member_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_send'>
      <parameter type-id='2322686c'/>
      <parameter type-id='40aa3d74'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_member_broadcast' mangled-name='six_member_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_broadcast'>
      <parameter type-id='2322686c'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='40aa3d74'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_member_is_stopping' mangled-name='six_member_is_stopping' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_is_stopping'>
      <parameter type-id='2322686c'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_member_ready' mangled-name='six_member_ready' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_ready'>
      <parameter type-id='2322686c'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_member_withdraw' mangled-name='six_member_withdraw' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_member_withdraw'>
      <parameter type-id='2322686c'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_systemd_notify' mangled-name='six_systemd_notify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_systemd_notify'>
      <parameter type-id='80f4b756'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_job_cancel' mangled-name='six_job_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_job_cancel'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='37170b30'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_pool_new' mangled-name='six_pool_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pool_new'>
      <parameter type-id='1cc5bd76'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_pool_set' mangled-name='six_pool_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pool_set'>
      <parameter type-id='d3f50e58'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_pool_get' mangled-name='six_pool_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pool_get'>
      <parameter type-id='d3f50e58'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_pool_metric' mangled-name='six_pool_metric' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pool_metric'>
      <parameter type-id='d3f50e58'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_loop_pool' mangled-name='six_loop_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_pool'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='1cc5bd76'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_set_pool' mangled-name='six_loop_set_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_set_pool'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d3f50e58'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_pool_submit' mangled-name='six_pool_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pool_submit'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='4c7a3d14'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_work_is_cancelled' mangled-name='six_work_is_cancelled' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_work_is_cancelled'>
      <parameter type-id='0530c786'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_crypto_hash' mangled-name='six_crypto_hash' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_hash'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_hmac' mangled-name='six_crypto_hmac' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_hmac'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_hash_new' mangled-name='six_hash_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_hash_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='71d2e338'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_hmac_new' mangled-name='six_hmac_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_hmac_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='71d2e338'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_hash_update' mangled-name='six_hash_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_hash_update'>
      <parameter type-id='fd2a72c2'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_hash_digest' mangled-name='six_hash_digest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_hash_digest'>
      <parameter type-id='fd2a72c2'/>
      <parameter type-id='76a8af9a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_pbkdf2' mangled-name='six_crypto_pbkdf2' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_pbkdf2'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_scrypt' mangled-name='six_crypto_scrypt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_scrypt'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_hkdf' mangled-name='six_crypto_hkdf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_hkdf'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_random_bytes' mangled-name='six_crypto_random_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_random_bytes'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_encrypt' mangled-name='six_crypto_encrypt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_encrypt'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_decrypt' mangled-name='six_crypto_decrypt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_decrypt'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_crypto_constant_time_equal' mangled-name='six_crypto_constant_time_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_crypto_constant_time_equal'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_dns_lookup' mangled-name='six_dns_lookup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_dns_lookup'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_dns_resolve' mangled-name='six_dns_resolve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_dns_resolve'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='8779405c'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_resolver_new' mangled-name='six_resolver_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_resolver_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='b9e079c2'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_resolver_set_servers' mangled-name='six_resolver_set_servers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_resolver_set_servers'>
      <parameter type-id='8779405c'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_resolver_set_timeout' mangled-name='six_resolver_set_timeout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_resolver_set_timeout'>
      <parameter type-id='8779405c'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_new' mangled-name='six_emitter_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_new'>
      <parameter type-id='e08077de'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_add' mangled-name='six_emitter_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_add'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='74c3af62'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_on' mangled-name='six_on' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_on'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_off' mangled-name='six_off' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_off'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_emitter_remove' mangled-name='six_emitter_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_remove'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='d8f20cdd'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_remove_all' mangled-name='six_emitter_remove_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_remove_all'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emit' mangled-name='six_emit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emit'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='40aa3d74'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_emitter_intern' mangled-name='six_emitter_intern' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_intern'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='90421557'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emit_interned' mangled-name='six_emit_interned' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emit_interned'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='40aa3d74'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_emitter_count' mangled-name='six_emitter_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_count'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_emitter_listeners' mangled-name='six_emitter_listeners' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_listeners'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_names' mangled-name='six_emitter_names' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_names'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_set_max_listeners' mangled-name='six_emitter_set_max_listeners' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_set_max_listeners'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_emitter_max_listeners' mangled-name='six_emitter_max_listeners' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_emitter_max_listeners'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_fs_read_file' mangled-name='six_fs_read_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_read_file'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_write_file' mangled-name='six_fs_write_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_write_file'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_read_file_sync' mangled-name='six_fs_read_file_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_read_file_sync'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='76a8af9a'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_write_file_sync' mangled-name='six_fs_write_file_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_write_file_sync'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_stat' mangled-name='six_fs_stat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_stat'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_readdir' mangled-name='six_fs_readdir' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_readdir'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_mkdir' mangled-name='six_fs_mkdir' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_mkdir'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_rename' mangled-name='six_fs_rename' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_rename'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_remove' mangled-name='six_fs_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_remove'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_copy' mangled-name='six_fs_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_copy'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_open' mangled-name='six_fs_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_open'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_read' mangled-name='six_file_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_read'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_write' mangled-name='six_file_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_write'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_stat' mangled-name='six_file_stat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_stat'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_truncate' mangled-name='six_file_truncate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_truncate'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_sync' mangled-name='six_file_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_sync'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_file_close' mangled-name='six_file_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_file_close'>
      <parameter type-id='c4c14fe0'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_read_stream' mangled-name='six_fs_read_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_read_stream'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_write_stream' mangled-name='six_fs_write_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_write_stream'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_fs_watch' mangled-name='six_fs_watch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_fs_watch'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='9a625f4f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_monitor_new' mangled-name='six_monitor_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_monitor_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='030c4c46'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_monitor_get' mangled-name='six_monitor_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_monitor_get'>
      <parameter type-id='155cc648'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_monitor_lag' mangled-name='six_monitor_lag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_monitor_lag'>
      <parameter type-id='155cc648'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_monitor_reset' mangled-name='six_monitor_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_monitor_reset'>
      <parameter type-id='155cc648'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_watchdog_new' mangled-name='six_watchdog_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_watchdog_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='33839be7'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_watchdog_set' mangled-name='six_watchdog_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_watchdog_set'>
      <parameter type-id='f9dcc0f7'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_watchdog_log_to' mangled-name='six_watchdog_log_to' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_watchdog_log_to'>
      <parameter type-id='f9dcc0f7'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_loop_serving' mangled-name='six_loop_serving' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_loop_serving'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_connect' mangled-name='six_connect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_connect'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_connect_unix' mangled-name='six_connect_unix' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_connect_unix'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_stream_open' mangled-name='six_stream_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_stream_open'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_new' mangled-name='six_server_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='a50d56df'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_set' mangled-name='six_server_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_set'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_listen' mangled-name='six_server_listen' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_listen'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_listen_unix' mangled-name='six_server_listen_unix' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_listen_unix'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_listen_fd' mangled-name='six_server_listen_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_listen_fd'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_adopt' mangled-name='six_server_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_adopt'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_address' mangled-name='six_server_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_address'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_connections' mangled-name='six_server_connections' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_connections'>
      <parameter type-id='950ad52f'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_server_stop' mangled-name='six_server_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_stop'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_server_new' mangled-name='six_http_server_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_server_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='a50d56df'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_set_text' mangled-name='six_http_set_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_set_text'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_log_to' mangled-name='six_http_log_to' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_log_to'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_respond' mangled-name='six_http_respond' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_respond'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_begin' mangled-name='six_http_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_begin'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_write' mangled-name='six_http_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_write'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_drain' mangled-name='six_http_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_drain'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_end' mangled-name='six_http_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_end'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_abort' mangled-name='six_http_abort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_abort'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_inform' mangled-name='six_http_inform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_inform'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_read' mangled-name='six_http_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_read'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_read_all' mangled-name='six_http_read_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_read_all'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_try_read' mangled-name='six_http_try_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_try_read'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='d7da7f84'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_http_watch' mangled-name='six_http_watch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_watch'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_stream' mangled-name='six_http_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_stream'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_address' mangled-name='six_http_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_address'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_attach' mangled-name='six_http_attach' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_attach'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_reason' mangled-name='six_http_reason' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_reason'>
      <parameter type-id='3ff5601b'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_http_decode_path' mangled-name='six_http_decode_path' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_decode_path'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a90f95'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='six_object_retain' mangled-name='six_object_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_retain'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='six_object_release' mangled-name='six_object_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_release'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='six_object_type' mangled-name='six_object_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_type'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='six_object_close' mangled-name='six_object_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_close'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_object_is_open' mangled-name='six_object_is_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_is_open'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_object_set_ref' mangled-name='six_object_set_ref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_set_ref'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_object_has_ref' mangled-name='six_object_has_ref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_object_has_ref'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_claim_park' mangled-name='six_claim_park' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_claim_park'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_claim_take' mangled-name='six_claim_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_claim_take'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_pipe_new' mangled-name='six_pipe_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_pipe_new'>
      <parameter type-id='c189928a'/>
      <parameter type-id='c189928a'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='8c023f1c'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_mount' mangled-name='six_http_mount' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_mount'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_send_file' mangled-name='six_http_send_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_send_file'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_start' mangled-name='six_timer_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_start'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_start_at' mangled-name='six_timer_start_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_start_at'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_interval_start' mangled-name='six_interval_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_interval_start'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_immediate_start' mangled-name='six_immediate_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_immediate_start'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_prepare_start' mangled-name='six_prepare_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_prepare_start'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_split_start' mangled-name='six_split_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_split_start'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='23372775'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_cancel' mangled-name='six_timer_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_cancel'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='8b7001e6'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_refresh' mangled-name='six_timer_refresh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_refresh'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='8b7001e6'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_set_ref' mangled-name='six_timer_set_ref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_set_ref'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='8b7001e6'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_timer_has_ref' mangled-name='six_timer_has_ref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_timer_has_ref'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='8b7001e6'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='six_tls_new' mangled-name='six_tls_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_new'>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='44485b6d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_set' mangled-name='six_tls_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_set'>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_set_text' mangled-name='six_tls_set_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_set_text'>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_add_certificate' mangled-name='six_tls_add_certificate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_add_certificate'>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_reload' mangled-name='six_tls_reload' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_reload'>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_server_use_tls' mangled-name='six_server_use_tls' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_server_use_tls'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_wrap' mangled-name='six_tls_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_wrap'>
      <parameter type-id='d7844ed5'/>
      <parameter type-id='c189928a'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='4b91d1e0'/>
      <parameter type-id='d441599e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_tls_info' mangled-name='six_tls_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_tls_info'>
      <parameter type-id='c189928a'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='76a8af9a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_tls_info' mangled-name='six_http_tls_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_tls_info'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='76a8af9a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_new' mangled-name='six_udp_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='d4b2cfb7'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_open' mangled-name='six_udp_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_open'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='d4b2cfb7'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_connect' mangled-name='six_udp_connect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_connect'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_send' mangled-name='six_udp_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_send'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_pause' mangled-name='six_udp_pause' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_pause'>
      <parameter type-id='bdf45fe7'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_resume' mangled-name='six_udp_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_resume'>
      <parameter type-id='bdf45fe7'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_queued' mangled-name='six_udp_queued' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_queued'>
      <parameter type-id='bdf45fe7'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='six_udp_address' mangled-name='six_udp_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_address'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_set' mangled-name='six_udp_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_set'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_set_membership' mangled-name='six_udp_set_membership' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_set_membership'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c894953d'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_udp_set_multicast_interface' mangled-name='six_udp_set_multicast_interface' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_udp_set_multicast_interface'>
      <parameter type-id='bdf45fe7'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_watcher_new' mangled-name='six_watcher_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_watcher_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='c0bc12c0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_watcher_set' mangled-name='six_watcher_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_watcher_set'>
      <parameter type-id='d3da5a6a'/>
      <parameter type-id='8f92235e'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_signal_new' mangled-name='six_signal_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_signal_new'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='a60d89a4'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_accept' mangled-name='six_websocket_accept' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_accept'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='3b0e06c2'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='081f6693'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_send' mangled-name='six_websocket_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_send'>
      <parameter type-id='32d6272b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_ping' mangled-name='six_websocket_ping' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_ping'>
      <parameter type-id='32d6272b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_end' mangled-name='six_websocket_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_end'>
      <parameter type-id='32d6272b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_pause' mangled-name='six_websocket_pause' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_pause'>
      <parameter type-id='32d6272b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_websocket_resume' mangled-name='six_websocket_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_websocket_resume'>
      <parameter type-id='32d6272b'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_http_take_over' mangled-name='six_http_take_over' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_http_take_over'>
      <parameter type-id='950ad52f'/>
      <parameter type-id='d1f55f54'/>
      <parameter type-id='4b91d1e0'/>
      <parameter type-id='76a8af9a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_zlib_compress' mangled-name='six_zlib_compress' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_zlib_compress'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_zlib_decompress' mangled-name='six_zlib_decompress' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_zlib_decompress'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='d1d204aa'/>
      <parameter type-id='e475ab95'/>
      <parameter type-id='60e3457a'/>
      <parameter type-id='0d43ad9f'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_zlib_compress_stream' mangled-name='six_zlib_compress_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_zlib_compress_stream'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_zlib_decompress_stream' mangled-name='six_zlib_decompress_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_zlib_decompress_stream'>
      <parameter type-id='de81cf98'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4b91d1e0'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-decl name='six_zlib_flush' mangled-name='six_zlib_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='six_zlib_flush'>
      <parameter type-id='c189928a'/>
      <return type-id='78e2f33b'/>
    </function-decl>
    <function-type size-in-bits='64' id='961dfc0e'>
      <parameter type-id='e475ab95'/>
      <parameter type-id='40aa3d74'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='78e2f33b'/>
    </function-type>
    <function-type size-in-bits='64' id='058a0eca'>
      <parameter type-id='e475ab95'/>
      <parameter type-id='0530c786'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='78e2f33b'/>
    </function-type>
    <function-type size-in-bits='64' id='e69c1394'>
      <parameter type-id='e475ab95'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
