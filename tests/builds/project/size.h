#define TEAM_SIZE 3

#ifdef __cplusplus
extern "C" {
#endif
int size_in_c(void);
int size_in_fortran(void);
#ifdef __cplusplus
}
#endif
